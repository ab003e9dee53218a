from tests.prioritization.images.files import encoded, names, noise, read_pool, zipped

KEPT = [".22 calibre/1.png", "#1 thumbs/2.png", "cache/3.png", "thumbnails/4.png", "trash/5.png"]
LEFT_BY_TOOLS = [
    "cat/.ipynb_checkpoints/1-checkpoint.png",
    ".Trash-1000/files/1.png",
    "$RECYCLE.BIN/S-1-5/$R1.png",
    "cat/@eaDir/1.png/SYNOPHOTO_THUMB_M.jpg",
    "cat/.@__thumb/default1.png",
    "DCIM/.thumbnails/1.png",
    "DCIM/.trashed-1700000000-1.png",
    ".cache/huggingface/download/1.png",
    "cat/.picasaoriginals/1.png",
    "~$labels.xlsx",
]


def test_what_other_tools_leave_behind_is_passed_over_and_similar_classes_are_not(tmp_path):
    files = dict.fromkeys(KEPT + LEFT_BY_TOOLS, encoded(noise(4, 4)))
    images, rejected = read_pool(zipped(tmp_path / "z", files))
    assert (names(images), rejected) == (sorted(KEPT), {})
