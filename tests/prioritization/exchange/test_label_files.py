import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prioritization.classnames import NONE_OF_THESE
from prioritization.errors import InputError
from prioritization.exchange.label_files import LabelFile, parse_labels, read_labels
from prioritization.exchange.spreadsheet import as_text
from prioritization.labels import NO_CLASS

FILES = ["a/1.png", "b/1.png", "b/café.png"]
CLASSES = ["cat", "dog", "tench, fish"]
PLAIN = "file_name,label\na/1.png,dog\nb/café.png,cat\n"


def parse(text, files=FILES, classes=CLASSES):
    return parse_labels(text.encode(), files, classes)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", ";").replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", " , "),
        PLAIN.replace("/", "\\"),
        PLAIN.replace("é", "e\u0301"),
        "sep=,\nLabels, March\n\n" + PLAIN + ",\n\n",
        PLAIN + PLAIN,
        PLAIN + "b/1.png,\n",
        "a/1.png,dog\nb/café.png,cat",
        "ID,Name,Label\n7,a/1.png,dog\n8,café.png,cat",
        "file_name,path,label\n1.png,a/1.png,dog\ncafé.png,b/café.png,cat",
        "Class,File Name\nDOG,./a/1.png\nCat,café.png",
        "id,path,label,predicted\n1,a/1.png,1.0,cat\n2,b/café.png,0,dog",
    ],
)
def test_the_same_labels_are_read_however_they_were_written(text):
    assert parse(text) == LabelFile({0: 1, 2: 0}, [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_common_encodings_are_read(tmp_path, encoding):
    (tmp_path / "labels").write_text(PLAIN, encoding)
    assert read_labels(tmp_path / "labels", FILES, CLASSES) == LabelFile({0: 1, 2: 0}, [])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("c/1.png,cat", "no file 'c/1.png'"),
        ("1.png,cat", "could be 'a/1.png' or 'b/1.png'"),
        ("b/1.png,bird", "'bird' is not a class"),
        ("b/1.png,7", "no class with index 7"),
        ("b/1.png,cat,dog", "too many cells"),
        ("b/1.png;cat", "neither a file"),
    ],
)
def test_a_bad_row_is_reported_by_number_and_costs_no_others(row, cause):
    result = parse(f"{PLAIN}\n{row}")
    assert result.labels == {0: 1, 2: 0}
    [problem] = result.problems
    assert problem.startswith("Row 5: ")
    assert cause in problem


def test_conflicting_rows_are_all_left_out():
    result = parse(PLAIN + "a/1.png,cat")
    assert result.labels == {2: 0}
    assert [problem[:6] for problem in result.problems] == ["Row 2:", "Row 4:"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("file_name,label\n", "no usable labels"),
        ("file_name,label\nx.png,cat", "no usable labels. Row 2"),
        ("file_name,predicted\na/1.png,cat", "may hold a model's predictions"),
        ("a/1.png,cat,dog", "could each hold the label"),
        ("file_name,label,true_label\na/1.png,cat,dog", "could each hold the label"),
        ('file_name,label\na/1.png,"cat\nb/1.png,dog', "Row 2.*quotation"),
        ("file,path,label\na/1.png,b/1.png,cat", "could each hold the file name"),
        (PLAIN + "\nfile_name,predicted\nb/1.png,cat", "Row 5 starts a table"),
        ("a/1.png,1\nb/1.png,3", "seems to count from 1"),
        ("PK\3\4\0\0", "damaged"),
        ("\1\0\0\0\0\0\2", "not CSV"),
    ],
)
def test_a_file_that_would_need_a_guess_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse(text)


@pytest.mark.parametrize("files", [["0", "1", "2"], ["a/0.png", "a/1.png", "a/2.png"]])
def test_images_numbered_from_one_are_refused(files):
    with pytest.raises(InputError, match="Number the images from 0"):
        parse("ImageId,Label\n1,cat\n2,dog\n3,cat", files)


def test_indices_are_not_mistaken_for_classes_with_numbers_for_names():
    classes = ["1", "2", "3"]
    assert parse("a/1.png,1\nb/1.png,3", classes=classes).labels == {0: 0, 1: 2}
    with pytest.raises(InputError, match="may hold indices"):
        parse("a/1.png,1\nb/1.png,0", classes=classes)


AWKWARD = st.lists(st.text("ab=+-@' \",;é", min_size=1).filter(str.strip), min_size=1, unique=True)


@given(files=AWKWARD, classes=AWKWARD, data=st.data())
def test_an_export_reads_back_exactly(files, classes, data):
    choices = st.sampled_from([NO_CLASS, *range(len(classes))])
    labels = {position: data.draw(choices) for position in range(len(files))}
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["file_name", "label", "predicted", "wrong"])
    for position, label in labels.items():
        name = NONE_OF_THESE if label == NO_CLASS else classes[label]
        writer.writerow([as_text(files[position]), as_text(name), "cat", "true"])
    assert parse(text.getvalue(), files, classes) == LabelFile(labels, [])


def test_a_stray_index_among_names_costs_only_its_row():
    assert parse(PLAIN + "b/1.png,3").labels == {0: 1, 2: 0}


def test_indices_of_a_longer_class_list_are_refused():
    with pytest.raises(InputError, match="another list of classes"):
        parse("a/1.png,0\nb/1.png,3\nb/café.png,4")


@pytest.mark.parametrize(
    "text",
    [
        "file,label,class_name\na/1.png,0,dog\nb/café.png,3,cat",
        '{"file": "a/1.png", "label": 0, "class": "dog"}\n{"file": "café.png", "label": 0}',
        "file,label,class_id,category\na/1.png,dog,0,pet\nb/café.png,cat,1,pet",
    ],
)
def test_a_class_name_beats_an_index_in_another_column(text):
    assert parse(text) == LabelFile({0: 1, 2: 0}, [])


def test_columns_that_name_different_classes_are_not_guessed_between():
    found = parse("file,label,class\na/1.png,dog,Dog\nb/1.png,dog,cat")
    assert found == LabelFile({0: 1}, ["Row 3: Its columns give both 'dog' and 'cat'. Keep one."])
    with pytest.raises(InputError, match="could each hold the label"):
        parse("file,label,Corrected label\na/1.png,cat,dog")


def test_a_former_name_counts_unless_it_could_be_another_class(tmp_path):
    (tmp_path / "labels").write_text("file,label\na/1.png,hound\nb/1.png,1")
    found = read_labels(tmp_path / "labels", FILES, CLASSES, former_names={"hound": 1, "1": 0})
    assert found.labels == {0: 1}
    assert "could be 'dog', or the former name of 'cat'" in found.problems[0]


def test_a_long_file_is_matched_across_batches_and_only_its_first_problems_are_listed():
    files = [f"a/{n}.png" for n in range(4500)]
    rows = [f"{n},dog" for n in range(4500)] + ["/x/a/4400.png,dog", "7.png,cat"]
    rows += [f"other/{n}.png,cat" for n in range(1200)] + ["/y/a/4400.png,dog"]
    found = parse("\n".join(rows), files)
    assert found.labels == {n: 1 for n in range(4500) if n not in (7, 4400)}
    assert found.problems[0].startswith("Row 8: Another row gives 'a/7.png' a different class")
    assert found.problems[1].startswith("Row 4401: Another row names a different file")
    assert found.problems[1000:] == ["And 205 more."]
