import errno
import weakref
from unittest.mock import Mock

import numpy as np
import pytest

from labelapp.core.ranking.cache import cached
from prioritization.signals.disk import spill


@pytest.mark.parametrize(("code", "stays"), [(errno.ENOENT, True), (errno.ENOSPC, False)])
def test_only_a_full_disk_gives_up_the_scratch_files(code, stays):
    kept = weakref.ref(cached(object(), lambda: spill([{"wide": np.ones((2, 2))}]))["wide"])
    with pytest.raises(OSError, match="failed"):
        cached(object(), Mock(side_effect=OSError(code, "failed")))
    assert (kept() is not None) == stays
