import pytest

from prioritization.exchange.class_proposals import ClassProposer

CLASSES = ["cat", "puppy", "wolf", "Black-footed albatross", "tench", "Carassius auratus", "bus"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Cats", "cat"),
        ("puppies", "puppy"),
        ("wolves", "wolf"),
        ("buses", "bus"),
        ("001.Black_footed_Albatross", "Black-footed albatross"),
        ("n01440764", "tench"),
        ("tench, Tinca tinca", "tench"),
        ("goldfish", "Carassius auratus"),
        ("catfish", None),
        ("train", None),
    ],
)
def test_a_name_that_resembles_a_class_is_proposed_as_it(name, expected):
    found = ClassProposer(CLASSES).class_for(name)
    assert (None if found is None else CLASSES[found]) == expected


def test_a_name_that_resembles_two_classes_gets_neither():
    assert ClassProposer(["crane, bird", "crane, machine"]).class_for("crane") is None


def test_outputs_that_agree_in_order_fill_the_gaps_in_order():
    proposer = ClassProposer(["cat", "dog", "hare"])
    assert proposer.classes_for_outputs(["cats", "dogs", "rabbits"]) == [0, 1, 2]
    assert proposer.classes_for_outputs(["dogs", "cats", "rabbits"]) == [1, 0, None]
