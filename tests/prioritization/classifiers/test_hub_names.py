import pytest

from prioritization.classifiers.hub_names import hub_name, means_hub
from prioritization.errors import InputError

NAME = "timm/resnet18.a1_in1k"
PAGE = f"https://huggingface.co/{NAME}"


@pytest.mark.parametrize(
    ("pasted", "revision"),
    [
        (f" {NAME}/\n", ""),
        (f'"{NAME}"', ""),
        (f"\xa0{PAGE}/ ", ""),
        (f"HTTP://www.HuggingFace.co/{NAME}?library=timm#usage", ""),
        (f"hf.co/{NAME}/tree/main/", ""),
        (f"{PAGE}/blob/main/config.json", ""),
        (f"{PAGE}/resolve/main/model.safetensors?download=true", ""),
        (f"{PAGE}/discussions", ""),
        (f"{PAGE}.git", ""),
        (f"git@hf.co:{NAME}", ""),
        (f"hf_hub:{NAME}", ""),
        (f"hf://{NAME}@main", ""),
        (f"hf-hub:{NAME}@v2", "@v2"),
        (f"{PAGE}/tree/v2", "@v2"),
        (f"{PAGE}/commit/491b427", "@491b427"),
        (f"{PAGE}/tree/refs%2Fpr%2F3", "@refs/pr/3"),
        (f"{PAGE}/blob/refs/pr/3/README.md", "@refs/pr/3"),
    ],
)
def test_what_people_paste_gives_the_name_and_its_revision(pasted, revision):
    assert means_hub(pasted)
    assert hub_name(pasted) == hub_name(NAME + revision) == NAME + revision


@pytest.mark.parametrize(
    ("pasted", "cause"),
    [
        ("https://huggingface.co/datasets/owner/cats", "of a dataset"),
        ("hf.co/spaces/owner/demo/tree/main", "of a Space"),
        ("https://huggingface.co/docs/timm", "not the address of a model"),
        ("https://huggingface.co/timm", "not a Hub name"),
        ("https://huggingface.co/models?search=resnet", "not a Hub name"),
        (f"https://huggingface.co.example/{NAME}", "not a Hub name"),
        (f"{PAGE}/tree/main/checkpoint-500", "points to checkpoint-500"),
        (f"{PAGE}/resolve/main/best.pt", "points to best.pt"),
        (f"{NAME}@a/../b", "not a Hub name"),
    ],
)
def test_what_is_not_one_models_address_is_refused(pasted, cause):
    with pytest.raises(InputError, match=cause):
        hub_name(pasted)
