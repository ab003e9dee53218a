"""What systems and tools leave among a person's files: caches, trash, thumbnails and locks."""

import re

_NAMES = {
    *("__macosx", ".ds_store", ".appledouble", ".spotlight-v100", ".fseventsd", "icon\r"),
    *("thumbs.db", "ehthumbs.db", "desktop.ini", "$recycle.bin", "system volume information"),
    *(".directory", ".comments", ".nomedia", ".picasa.ini", "picasa.ini", "lost+found"),
    *("@eadir", "#recycle", "#snapshot", "@recycle", "@recently-snapshot"),  # Synology and QNAP
    *(".git", ".gitignore", ".gitkeep", ".svn", ".hg", ".dvc", ".datumaro", ".huggingface"),
    *("__pycache__", ".virtual_documents", ".idea", ".vscode", ".venv", ".stfolder", ".sync"),
}
# Not every hidden name, since a class may be called ".22 calibre".
_PATTERN = re.compile(
    r"\._|~\$|\.~lock\.|.*\.lrdata\Z"
    r"|\..*(cache|checkpoint|thumb|preview|trash|recycle|backup|original|version|snapshot|tempor)"
)


def is_junk(path: str) -> bool:
    return any(part in _NAMES or _PATTERN.match(part) for part in path.lower().split("/"))
