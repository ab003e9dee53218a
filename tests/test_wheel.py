import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
FOLDERS = ("labelapp", "labelapp_client", "prioritization", "templates", "static")
VISIT = """
import django, labelapp
django.setup()
from django.template.loader import render_to_string
from django.test import Client
print(labelapp.__file__, Client(HTTP_HOST="localhost").get("/static/css/tokens.css").status_code)
print(render_to_string("500.html"))
"""


def test_the_wheel_serves_its_pages_from_any_folder(tmp_path):
    source, installed, elsewhere = (tmp_path / name for name in ("source", "installed", "work"))
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("*.pyc"))
    for file in ("pyproject.toml", "setup.py", "MANIFEST.in", "README.md"):
        shutil.copy(ROOT / file, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('.')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("*.whl"))) as wheel:
        wheel.extractall(installed)
    for folder in ("templates", "static"):
        assert files_in(installed / "labelapp" / folder) == files_in(source / folder)

    elsewhere.mkdir()
    variables = {"PYTHONPATH": str(installed), "DJANGO_SETTINGS_MODULE": "labelapp.settings"}
    environment = os.environ | variables | {"LABELAPP_DATA_DIR": ""}
    seen = subprocess.check_output(
        [sys.executable, "-c", VISIT], cwd=elsewhere, env=environment, text=True
    )
    assert seen.startswith(f"{installed}/labelapp/__init__.py 200")
    assert "</html>" in seen
    assert (elsewhere / "labelapp-data").is_dir()


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}
