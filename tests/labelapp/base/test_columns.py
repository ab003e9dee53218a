import numpy as np
import pytest
from django.core.files.storage import default_storage

from labelapp.base import columns, files
from prioritization.errors import InputError
from tests.labelapp.helpers import fail_calls


@pytest.fixture(autouse=True)
def _storage(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path


def test_rows_are_read_without_the_rest(monkeypatch):
    table = np.arange(60_000, dtype=np.int32).reshape(-1, 3)[:, ::2]
    file = columns.save("queues/1", {"odd": table[:5, 0] % 2 == 1, "table": table, "no": table[:0]})
    stored, reads = columns.of(file), fail_calls(monkeypatch, files, "read", None, numbers=[])
    assert stored["table"][19_999].tolist() == table[19_999].tolist()
    assert (stored["table"][np.array([19_000, 3])] == table[[19_000, 3]]).all()
    assert (stored["table"][19_990:20_500] == table[19_990:]).all()
    assert len(reads) == 3
    assert max(length for _, _, length in reads) == table[: columns.BLOCK_ROWS].nbytes
    assert stored["odd"][:].tolist() == [False, True, False, True, False]
    assert stored["no"][:].shape == (0, 2)

    mapped = stored["table"].mapped()
    default_storage.delete(file)
    assert (mapped == table).all()


def test_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(columns, "FORMAT_VERSION", 2)
        file = columns.save("queues/1", {"order": np.arange(3)})
    with pytest.raises(InputError, match="format 2, from a newer release"):
        columns.of(file)
