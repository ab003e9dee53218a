import pytest

from prioritization.archives.text import decode_text
from prioritization.exchange.label_files import parse_labels


@pytest.mark.parametrize("layout", ["{}", "{}\n", "cat\n{}\ndog\n", "file,label\r\n1.jpg,{}\r\n"])
@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("cp1252", "café"),
        ("cp1252", "château"),
        ("cp1252", "Größe"),
        ("cp1251", "кошка"),
        ("gbk", "汽车"),
        ("cp932", "うさぎ"),
        ("cp949", "고양이"),
        ("utf-8", "café"),
        ("utf-16", "café"),
    ],
)
def test_a_short_file_is_read_in_its_encoding(layout, encoding, word):
    assert decode_text(layout.format(word).encode(encoding)) == layout.format(word)


def test_names_that_do_not_match_blame_the_encoding_only_if_it_can_be_the_cause():
    table = "file,label\n1.png,dog\n2.png,żółw\nżółw.png,dog\n3.png,cow\n4.png,dog"
    files = ["1.png", "2.png", "żółw.png", "3.png"]
    problems = parse_labels(table.encode("cp1250"), files, ["dog", "żółw"]).problems
    assert ["encoding" in problem for problem in problems] == [True, True, False, False]
