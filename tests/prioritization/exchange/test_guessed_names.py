import pytest

from prioritization.archives.limits import DEFAULT_LIMITS
from prioritization.archives.sources import open_source
from prioritization.exchange.guessed_names import encoding_warning
from tests.prioritization.images.files import legacy_zip


@pytest.mark.parametrize(
    ("name", "encoding", "warns"),
    [
        ("кошка/1.png", "cp866", True),
        ("cat/사진.png", "cp949", True),
        ("고양이/사진.png", "cp949", False),
        ("собака/1.png", "utf-8", False),
        ("dog/1.png", "cp437", False),
    ],
)
def test_a_guess_at_a_zips_names_is_told_unless_a_class_bears_it_out(
    tmp_path, name, encoding, warns
):
    with open_source(legacy_zip(tmp_path / "z", {name: b""}, encoding), DEFAULT_LIMITS) as source:
        warning = encoding_warning(source, ["кошка", "고양이", "cat"])
    assert ("encoding" in (warning or "")) == warns
