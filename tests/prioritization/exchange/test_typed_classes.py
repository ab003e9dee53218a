import pytest
from hypothesis import given
from hypothesis import strategies as st

from prioritization.errors import InputError
from prioritization.exchange.typed_classes import as_typed, typed_classes


@pytest.mark.parametrize(
    "text",
    [
        "name, dog,\r\nguinea pig, rabbit",
        "name,dog,\n\nguinea pig,\nrabbit,",
        "name, dog, guinea pig, rabbit\n",
        "name; dog; guinea pig; rabbit",
        'name\ndog\n"guinea pig"\nrabbit',
        "dog 1\nname 0\nrabbit 3\nguinea pig 2",
        "nc: 4\r\nnames: [name, dog, guinea pig, rabbit]",
        '["name", "dog", "guinea pig", "rabbit"]',
    ],
)
def test_the_same_classes_are_read_however_they_were_typed(text):
    assert typed_classes(text) == ["name", "dog", "guinea pig", "rabbit"]


def test_commas_that_may_belong_to_a_name_need_to_be_made_clear():
    with pytest.raises(InputError, match="'bolt, M6' could be one class or several"):
        typed_classes("bolt, M6\nnut")
    assert typed_classes('"bolt, M6"\nnut') == ["bolt, M6", "nut"]
    assert typed_classes('"bolt, M6", washer,\nnut') == ["bolt, M6", "washer", "nut"]


@given(st.lists(st.text('ab01 ,:"[]-', min_size=1, max_size=5).map(str.strip).filter(bool)))
def test_names_that_are_shown_in_the_field_are_read_back_unchanged(names):
    assert typed_classes(as_typed(names)) == names
