import gzip
import io
import json

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from prioritization.archives.limits import Limits
from prioritization.errors import InputError
from prioritization.exchange.file_index import FileIndex
from prioritization.exchange.predictions.detecting import is_prediction_table
from prioritization.exchange.predictions.matching import rows_of_files
from prioritization.exchange.predictions.reading import read_predictions
from prioritization.labels import NO_ROW

PETS = ["cat", "dog", "bird"]
SHARES = {"a.png": [0.7, 0.2, 0.1], "b.png": [0.05, 0.05, 0.9]}
OBJECTS = [{"file_name": x, **dict(zip(PETS, row, strict=True))} for x, row in SHARES.items()]


@pytest.fixture
def read(tmp_path):
    def read(content, classes=PETS, **options):
        path = tmp_path / "table"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_predictions(path, classes, **options)

    return read


def said(table):
    confidence = [None if np.isnan(x) else round(float(x), 3) for x in table.confidence]
    classes = [table.outputs[each] for each in table.predicted]
    return list(zip(table.file_names, classes, confidence, strict=True))


def text(header, cell=str, separator=",", extra=()):
    rows = (separator.join([name, *map(cell, row), *extra]) for name, row in SHARES.items())
    return "\n".join([header, *rows])


def workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["Predictions"], ["File", *PETS], *([x, *row] for x, row in SHARES.items())):
        book.active.append(row)
    for row in book.active["B3:D4"]:
        for cell in row:
            cell.number_format = "0.0%"
    book.save(file)
    return file.getvalue()


def in_parquet(rows):
    file = io.BytesIO()
    parquet.write_table(pa.Table.from_pylist(rows), file)
    return file.getvalue()


def lines(rows):
    return "\n".join(map(json.dumps, rows))


def pipeline(name, row):
    scores = [{"label": pet, "score": x} for pet, x in zip(PETS, row, strict=True)]
    return {"image": name, "predictions": sorted(scores, key=lambda each: -each["score"])}


PLAIN = "file_name,cat,dog,bird"
FORMS = {
    "csv": text(PLAIN),
    "gzip": gzip.compress(text(PLAIN).encode()),
    "utf-16": text(PLAIN.replace(",", "\t"), separator="\t").encode("utf-16"),
    "decimal commas": text(
        "Run 2, May\n\nfile;cat;dog;bird", lambda x: str(x).replace(".", ","), ";"
    ),
    "percent signs": text(PLAIN, "{:.0%}".format),
    "percentages": text(PLAIN, lambda x: f"{100 * x:g}"),
    "logits": text(PLAIN, lambda x: str(np.log(x) + 2)),
    "log-probabilities": text(PLAIN, lambda x: str(np.log(x))),
    "headed logits": text("path,logit_cat,logit_dog,logit_bird", lambda x: str(np.log(x) + 9)),
    "an index of names": text(",cat,dog,bird"),
    "prefixes": text("image,p(cat),p(dog),p(bird),seconds", extra=["0.25"]),
    "suffixes": text("image,cat_prob,dog_prob,bird_prob"),
    "other columns": text(f"{PLAIN},label,width,frame,camera", extra=["dog", "64", "17", "north"]),
    "repeats": f"{text(PLAIN)}\n{text(PLAIN)}\nc.png,,,\n",
    "totals": f"{text(PLAIN)}\nTotal,0.75,0.25,1\nAverage:,0.375,0.125,0.5",
    "totals in an index": "n,file,cat,dog,bird\n1,a.png,.7,.2,.1\n2,b.png,.05,.05,.9\nSum,,1,0,1",
    "xlsx": workbook(),
    "parquet": in_parquet(OBJECTS),
    "jsonl": lines(OBJECTS),
    "json": json.dumps(OBJECTS),
    "nested": lines(
        {"file": x, "probs": dict(zip(PETS, row, strict=True))} for x, row in SHARES.items()
    ),
    "pipeline": lines(pipeline(*each) for each in SHARES.items()),
}


@pytest.mark.parametrize("classes", [PETS, []])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_scores(read, form, classes):
    table = read(FORMS[form], classes)
    assert said(table) == [("a.png", "cat", 0.7), ("b.png", "bird", 0.9)]
    odds = np.exp(table.logits[:, [table.outputs.index(each) for each in PETS]])
    np.testing.assert_allclose(odds / odds.sum(axis=1)[:, None], list(SHARES.values()), 1e-4)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("file_name,predicted\na.png,cat\nb.png,Cat\nc.png,\n", [("cat", None), ("cat", None)]),
        (
            "file,label,pred,confidence\na.png,dog,cat,0.8\nb.png,dog,dog,",
            [("cat", 0.8), ("dog", None)],
        ),
        ("file,label,score\na.png,cat,80\nb.png,dog,95.5", [("cat", 0.8), ("dog", 0.955)]),
        ("id,prediction,frame,time\n0,2.0,7,0.5\n1,0.0,8,0.7", [("2", None), ("0", None)]),
        (f"{PLAIN}\na.png,0,1,0\nb.png,1,0,0", [("dog", None), ("cat", None)]),
        (f"{PLAIN}\na.png,0.5,0.3,\nb.png,,0.1,0.8", [("cat", 0.5), ("bird", 0.8)]),
        (f"{PLAIN},predicted\na.png,.6,.4,0,dog\nb.png,0,0,1,bird", [("dog", 0.4), ("bird", 1)]),
        (",0,1,2\na.png,.1,.2,.7\nb.png,.6,.3,.1", [("2", 0.7), ("0", 0.6)]),
    ],
)
def test_the_predicted_class_and_only_a_confidence_that_is_given(read, content, expected):
    assert [each[1:] for each in said(read(content))] == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{PLAIN}\na.png,.9,.8,.1\nb.png,.1,.2,.3", "could be logits, similarities"),
        (f"{PLAIN}\na.png,3,9,1\nb.png,7,1,2", "logit_cat"),
        (f"{PLAIN}\na.png,.31,-.02,.2\nb.png,.1,.2,.3", "could be logits, similarities"),
        (f"{text(PLAIN)}\nc.png,70,20,10", "those of row 4 add up to 100"),
        (f"{text(PLAIN)}\nc.png,-1,-1,-1", "row 4"),
        (f"{text(PLAIN)}\nc.png,.1,,", "Row 4 is blank for its likeliest class"),
        (f"{PLAIN}\na.png,3,-9,\nb.png,7,-1,2", "Row 2 lacks a logit"),
        (f"{text(PLAIN)}\nc.png,oops,.5,.5", "Row 4 has 'oops'"),
        (f"{text(PLAIN)}\na.png,.1,.2,.7", "Rows 2 and 4 give 'a.png' different"),
        (f"{text(PLAIN)}\nc,d.png,.1,.2,.7", "Row 4 has more cells"),
        (f"{text(PLAIN)}\n,.1,.2,.7", "Row 4 has a prediction and no file name"),
        (text("file,cat,dog,dog"), "2 columns are headed 'dog'"),
        (text(f"{PLAIN},predicted", extra=["dog"]), "not those with the highest score"),
        ("file,label\na.png,cat", "true labels or predictions"),
        ("file,score\na.png,0.2", "one column of scores"),
        ("file,predicted\na.png,0.2", "holds scores"),
        ("file,predicted,score\na.png,cat,7.5\nb.png,dog,2.1", "no probability in row 2"),
        ("a.png,cat\nb.png,dog", "no header"),
        (f"{PLAIN}\n", "no row"),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_sigmoids_output_does_not_pass_for_a_confidence(read):
    with pytest.raises(InputError, match="probability of 'defect' in every row"):
        read("file,predicted,score\na.png,ok,0.02\nb.png,defect,0.9", ["ok", "defect"])


def test_more_rows_than_the_limit_are_refused(read):
    with pytest.raises(InputError, match="limit of 1 rows"):
        read(in_parquet(OBJECTS), limits=Limits(max_files=1))


def test_a_table_is_told_from_a_model_whatever_its_name():
    for form in ("csv", "xlsx", "parquet", "jsonl"):
        content = FORMS[form] if isinstance(FORMS[form], bytes) else FORMS[form].encode()
        assert is_prediction_table(io.BytesIO(content), "upload")
    for content in (b"\x08\x08\x12file_name,", b'{"mean": 0.5}', b"PK\x03\x04 cut short"):
        assert not is_prediction_table(io.BytesIO(content), "model.json")


def test_a_file_gets_the_row_that_names_it_best_and_none_if_two_could_be_meant():
    files = FileIndex(["a/1.png", "2.png", "b/3.png", "4.png"])
    rows = ["1.png", "a/1.png", "/train/2.png", "/test/2.png", "3"]
    assert rows_of_files(rows, files).tolist() == [1, NO_ROW, 4, NO_ROW]
    with pytest.raises(InputError, match="seems to count from 1"):
        rows_of_files(["1", "2"], FileIndex(["0", "1"]))
