"""A model's files, from a folder or from Hugging Face."""

import json
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from burnish.core.errors import InputError
from burnish.data.files import expand_user

_DAY = 86_400  # seconds


def prepare_hub_client() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import constants

    # Some set-ups say "never" with a huge timeout, which the hub's HTTP client overflows on.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _DAY)


def find_file(source: str, *names: str) -> Path:
    """The first of these files that the folder, else the hub's cache, else the hub has."""
    folder = expand_user(source)
    if folder.is_dir():
        for name in names:
            if (folder / name).is_file():
                return folder / name
    else:
        prepare_hub_client()
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from huggingface_hub.errors import EntryNotFoundError

        for name in names:
            if isinstance(cached := try_to_load_from_cache(source, name), str):
                return Path(cached)
        for name in names:
            with suppress(EntryNotFoundError):
                return Path(hf_hub_download(source, name))
    raise FileNotFoundError(f"found no {' or '.join(names)}")


@cache
def local_tokenizer(hub_id_or_folder: str) -> Any:
    """Only the tokenizer of the model with this name."""
    try:
        return load_tokenizer(hub_id_or_folder)
    except Exception as error:  # the tokenizer raises nothing narrower
        raise InputError(
            f"Cannot load the tokenizer {hub_id_or_folder!r} ({type(error).__name__}). "
            "Name a hub model that you may download, or a folder that has tokenizer.json."
        ) from error


def load_tokenizer(source: str, most_tokens: int | None = None) -> Any:
    from tokenizers import Tokenizer

    saved = json.loads(find_file(source, "tokenizer.json").read_bytes())
    cut = {"max_length": most_tokens, "strategy": "LongestFirst", "direction": "Right", "stride": 0}
    tokenizer = Tokenizer.from_str(json.dumps(saved | {"padding": None, "truncation": most_tokens and cut}))
    # With the extra `local`, transformers holds tokenizers below 1.0, which has no separate step for this.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
