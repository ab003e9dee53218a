import pytest

from benchmarks.common.fingerprints import fingerprint

FILES = {
    "stages.py": '''
from sums import double

def first():
    """Doubles."""
    return double(1)

def second():
    from sums import triple
    return triple(1)

TABLE = {"first": first, "second": second}

def run(name):
    return TABLE[name]()
''',
    "sums.py": """
TWO = 2

def double(x):
    return TWO * x  # plain

def triple(x):
    return 3 * x
""",
}


def hashes(folder, old="", new=""):
    folder.mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text.replace(old, new))
    return {
        name: fingerprint("stages:run", entry=name, root=folder) for name in ("first", "second")
    }


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("TWO = 2", "TWO = 4", {"first"}),
        ("3 * x", "x * 3", {"second"}),
        ("[name]()", "[name]() + 1", {"first", "second"}),
        ("Doubles.", "Twice.", set()),
        ("# plain", "# simple", set()),
    ],
)
def test_an_edit_changes_only_the_hashes_that_depend_on_it(tmp_path, old, new, changed):
    before, after = hashes(tmp_path / "before"), hashes(tmp_path / "after", old, new)
    assert {name for name in before if before[name] != after[name]} == changed


def test_a_renamed_function_is_an_error_rather_than_a_hash_of_nothing(tmp_path):
    with pytest.raises(LookupError, match="does not define run"):
        hashes(tmp_path / "renamed", "def run", "def start")
