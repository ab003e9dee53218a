import logging
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

Loaded = TypeVar("Loaded")


def load_pretrained(name: str, load: Callable[..., Loaded]) -> Loaded:
    """Calls `load` quietly, with the options for `from_pretrained`. It prefers the cache."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from transformers.utils import logging as hub_logging

    hub_logging.disable_progress_bar()
    hub_logging.set_verbosity(logging.ERROR)
    try:
        return load(local_files_only=True)
    except OSError:
        if Path(name).is_absolute() or Path(name).exists():
            raise
    # One try. With no network, the loaders would try each file again and again.
    get_hf_file_metadata(hf_hub_url(name, "config.json"))
    return load()
