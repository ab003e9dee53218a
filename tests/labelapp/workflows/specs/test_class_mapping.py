from tests.labelapp.features.classifiers.files import with_own_spec
from tests.labelapp.helpers import drain


def test_a_model_with_other_names_waits_for_a_lead_to_map_them(site):
    failed = site.add_model(
        with_own_spec(site.model_file, classes=["dogs", "owl", "Cat"]), "failed"
    )
    address = f"/models/{failed['id']}"
    about = site.admin.get(address)
    assert about["proposed_classes"] == {"dogs": "dog", "owl": None, "Cat": "cat"}
    assert about["revision"] is None
    for values, cause in (({}, "output 'owl'"), ({"owl": "dog"}, "two of the model's outputs")):
        assert cause in site.admin.post(f"{address}/mapping", expect=400, values=values)["detail"]
    browser = site.admin.browser
    assert f"{address}/mapping/" in browser.get(f"{address}/").text
    assert '<option value="dog" selected>' in browser.get(f"{address}/mapping/").text
    browser.post(f"{address}/mapping/", {"text": "owl", "choice": "bird"})
    drain()
    about = site.admin.get(address)
    assert (about["classes"], about["proposed_classes"]) == (["dog", "bird", "cat"], None)
    site.admin.post(f"{address}/mapping", expect=409, values={})
