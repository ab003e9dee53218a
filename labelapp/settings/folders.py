"""Where the code, its templates and the data are."""

from pathlib import Path

import environ

from labelapp.base import datadir

_env = environ.Env()

PACKAGE_DIR = Path(__file__).resolve().parents[1]
# A wheel carries templates/ and static/ inside the package; a clone has them beside it.
IS_CLONE = not (PACKAGE_DIR / "templates").is_dir()
ASSET_DIR = PACKAGE_DIR.parent if IS_CLONE else PACKAGE_DIR
_default = ASSET_DIR / "data" if IS_CLONE else "labelapp-data"
DATA_DIR = datadir.prepare(Path(_env.str("LABELAPP_DATA_DIR", "") or _default))
