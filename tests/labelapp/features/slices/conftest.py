import pytest


def attach(caller, pool, rows, header="file_name,site", expect="done", **fields):
    text = "\n".join([header, *(f"{name},{cells}" for name, cells in rows.items())])
    started = caller.upload(f"/pools/{pool}/metadata", text.encode(), "sites.csv", **fields)
    return caller.finish(started, expect)


@pytest.fixture
def sites(site, once):
    """A queue of 60 images. Twelve of its twenty bugs, and three other images, are from `quay`."""

    def build():
        desk = site.add_queue(60)
        bugs = [name for name in desk.truth if desk.is_bug(name)]
        quay = {*bugs[:12], *[name for name in desk.truth if name not in bugs][:3]}
        of_image = {name: "quay" if name in quay else "mill" for name in desk.truth}
        attach(site.admin, desk.pool, of_image)
        return desk, of_image

    return once(build)
