import pytest

from prioritization.errors import InputError
from prioritization.exchange.class_lists import read_classes
from prioritization.exchange.typed_classes import typed_classes
from tests.prioritization.images.files import workbook


@pytest.mark.parametrize(
    "text",
    [
        "cat\r\n\r\n café \r\ndog\r\n",
        "\ufeffClass\ncat\ncafé\ndog",
        "cat, café, dog",
        "0 cat\n2 dog\n1 café",
        "dog: 2\ncat: 0\ncafé: 1",
        "dog 2\ncat 0\ncafé  1",
        "name index\ndog 2\ncat 0\ncafé 1",
        "cat, café,\ndog",
        "cat,\ncafé,\ndog,\n",
        "# Pets\r\npath: C:\\pets\r\nnames:  # three\r\n\r\n  - cat\r\n  - café\r\n  - 'dog'",
        "nc: 3\nnames:\n  2: dog\n  0: cat\n  1: café",
        "names: [cat, café,\n  dog]",
        "all: &pets\n- cat\n- café\n- dog\ndata:\n  classes: *pets",
        "---\n- cat\n- café\n- dog",
        "['cat', 'café', 'dog']",
        "{0: 'cat',\n 1: 'café',\n 2: 'dog'}",
        "2,dog\n0,cat\n1,café",
        "cat\t0\ndog\t2\ncafé\t1",
        "Our pets\n\nName;ID;Count\ndog;2;7\ncat;0;9\ncafé;1;4",
        "label,name\n2,dog\n0,cat\n1,café",
        '["cat", "caf\\u00e9", "dog"]',
        '{"2": "dog", "0": "cat", "1": "café"}',
        '{"dog": 2, "cat": 0, "café": 1}',
        '{"num_labels": 3, "id2label": {"0": "cat", "1": "café", "2": "dog"}}',
        '{"0": ["n00000001", "cat"], "1": ["n00000002", "café"], "2": ["n00000003", "dog"]}',
        '{"classes": ["cat", "café", "dog"], "scale": 255}',
        '[{"id": 2, "name": "dog"}, {"id": 0, "name": "cat"}, {"id": 1, "name": "café"}]',
    ],
)
def test_the_same_classes_are_read_however_they_were_written(text):
    assert read_classes(text.encode()) == ["cat", "café", "dog"]


def test_a_workbook_lists_classes():
    assert read_classes(workbook(A=[["index", "name"], [1, "dog"], [0, "cat"]])) == ["cat", "dog"]


def test_yaml_names_stay_text_and_its_tags_build_nothing():
    text = b"names: [no, yes, 001, null, 1.10, !!python/name:os.system x]"
    assert read_classes(text) == ["no", "yes", "001", "null", "1.10", "x"]


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    "names",
    [
        ["tench, Tinca tinca", "goldfish"],
        ["tench, Tinca tinca", "goldfish, Carassius auratus"],
        ["n01440764 tench, Tinca tinca", "n01443537 goldfish, Carassius auratus"],
        ["1", "2", "3"],
        ["5 km", "10 km"],
        ["iphone 12", "pixel 7"],
        ["grade 0", "grade 1", "grade 2"],
        ["0 stars", "1 star", "2 stars"],
    ],
)
def test_lines_with_commas_or_numbers_are_names(names):
    assert read_classes("\n".join(names).encode()) == names
    assert typed_classes("\r\n".join(names)) == names


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no classes"),
        ("index,name", "no classes"),
        ("Our pets\n\nname\ncat\ndog", "a heading or a class"),
        ("0\ncat\ndog", "a heading or a class"),
        ("dog 1\ncat 2", "none has index 0"),
        ("dog 0\ncat 1\ncow 3", "none has index 2"),
        ("Pets\ndog 0\ncat 1\ncow 2", "has no index"),
        ("names:\n  0: cat\n  0: dog", "repeats a key"),
        ("names: [cat, dog", "not valid YAML"),
        ("names: &loop [*loop]", "not valid YAML"),
        pytest.param(BOMB + "names: *a40", "aliases", id="bomb"),
        pytest.param("names: " + "[" * 200, "nests too deeply", id="deep"),
        ("# Exported today\ncat\ndog", "does not look like a class"),
        ('"cat\ndog"\ncow', "quotation mark"),
        ("1,cat\n2,dog", "none has index 0"),
        ("id,name\n0,cat\n0,dog", "none has index 1"),
        ('{"cat": 0, "dog": 2}', "none has index 1"),
        ("cat,chat\ndog,chien", "which column"),
        ('{"size": "large"}', "no class list"),
        ('["cat", null]', "index 1 has no name"),
    ],
)
def test_a_list_that_would_need_a_guess_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read_classes(text.encode())


def test_a_configs_repeated_names_are_those_of_its_models_outputs():
    config = b'{"id2label": {"0": "crane", "1": "cat", "2": "crane"}}'
    assert read_classes(config) == ["crane (0)", "cat", "crane (2)"]
