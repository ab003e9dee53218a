"""The released code, to measure this tree against in the same run."""

import io
import subprocess
import sysconfig
import tarfile
import tempfile
import venv
from pathlib import Path

from tests.needs import ROOT

RELEASE = "2fd4068"
_CACHE = ROOT / "benchmarks" / ".cache"


def released(commit: str = RELEASE) -> tuple[Path, Path]:
    """Its code and its Python. Its `serve` needs waitress, from the `benchmark` extra."""
    if not (tree := _CACHE / f"release-{commit}").exists():
        _CACHE.mkdir(exist_ok=True)
        packed = subprocess.check_output(["git", "-C", ROOT, "archive", commit])
        draft = Path(tempfile.mkdtemp(dir=_CACHE))
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            archive.extractall(draft)
        draft.rename(tree)
    # Our packages, without the hook by which an editable install would add modules of its own.
    venv.create(own := tree / ".venv", symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(own)}))
    (packages / "shared.pth").write_text(sysconfig.get_path("purelib"))
    return tree, own / "bin" / "python"
