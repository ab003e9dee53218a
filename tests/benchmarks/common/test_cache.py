import numpy as np
import pytest

from benchmarks.common import cache


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "FOLDER", tmp_path)


def value(key, number, **options):
    return cache.cached("group/name", key, lambda: {"x": np.array(number)}, **options)["x"]


def test_a_value_is_computed_once_for_each_key():
    assert value([np.zeros(2), {"a": 1}], 1) == 1
    assert value([np.zeros(2), {"a": 1}], 2) == 1
    assert value([np.ones(2), {"a": 1}], 3) == 3
    assert value([np.zeros(2), {"a": 2}], 4) == 4
    assert value([np.zeros(2), {"a": 1}], 5, again=True) == 5


def test_a_run_stopped_while_writing_leaves_nothing_to_misread(monkeypatch):
    def interrupted(file, **arrays):
        file.write(b"PK")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", interrupted)
        with pytest.raises(KeyboardInterrupt):
            value("key", 1)
    assert value("key", 2) == 2
