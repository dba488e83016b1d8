"""Get a model ready for the embedded engine: download it, and convert it once."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatch
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from burnish.core.errors import InputError
from burnish.data.files import expand_user
from burnish.providers.backend import Fatal
from burnish.providers.hub import prepare_hub_client

# OpenVINO reports each import to its maker, and the hub client each download, unless told not to.
NO_TELEMETRY = {"OPENVINO_TELEMETRY_OPTOUT": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}

_OPTIMUM = (sys.executable, "-P", "-m", "optimum.commands.optimum_cli")
_GRAPH = "openvino_model.xml"
# No pickled weights and no Python files: a hub model's own code is never run.
_WANTED = ("*.json", "*.safetensors", "*.model", "*.jinja", "merges.txt", "openvino_*.xml", "openvino_*.bin")
_TRACEBACK = re.compile(
    r"(exception(?: occurred)?:\n\n)?Traceback \(most recent call last\):\n(?: .*\n)+(.+)"
)


def prepare(name: str, tell: Callable[[str], None]) -> Path:
    """The folder that holds a model in OpenVINO's format. Only a conversion needs PyTorch.

    Args:
        name: A hub id or a folder.
        tell: Called before a download or a conversion.
    """
    if found := _find_ready(name):
        return found
    source, converted = expand_user(name), _converted(name)
    with FileLock(f"{converted}.lock"):
        if found := _find_ready(name):  # another process has just made it
            return found
        if not source.is_dir():
            tell(f"Downloading {name}.")
            source = _download(name)
        if (source / _GRAPH).is_file():
            _note_of_download(name).write_text(str(source), encoding="utf-8")
            return source
        _require_converter(name)
        tell(f"Converting {name} to int8. This happens once.")
        _convert(name, source, converted)
    return converted


def count_parameters(name: str) -> int:
    """About how many weights a prepared model has, going by its config; 0 where that does not say."""
    try:
        config = json.loads(((_find_ready(name) or Path(name)) / "config.json").read_bytes())
        width, layers = config["hidden_size"], config["num_hidden_layers"]
        experts = config.get("num_local_experts") or config.get("num_experts") or 1
        attention, feed_forward = 4 * width * width, 3 * width * config["intermediate_size"] * experts
        return int(layers * (attention + feed_forward) + config["vocab_size"] * width)
    except OSError, ValueError, KeyError, TypeError:
        return 0


def assets(kind: str) -> Path:
    """A folder of ours in the Hugging Face cache."""
    os.environ.update(NO_TELEMETRY)
    from huggingface_hub import cached_assets_path

    return cached_assets_path("burnish", kind)


def fingerprint(name: str) -> str:
    """A file name for the model, which changes when a folder's weights are saved anew."""
    folder = expand_user(name)
    if not folder.is_dir():
        return name.replace("/", "--")
    files = sorted(
        (str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in folder.resolve().iterdir()
    )
    return f"{folder.resolve().name}-{hashlib.sha256(repr(files).encode()).hexdigest()[:16]}"


def _find_ready(name: str) -> Path | None:
    """The model's folder, if it needs no download and no conversion."""
    if ((folder := expand_user(name)) / _GRAPH).is_file():
        return folder
    if ((folder := _converted(name)) / _GRAPH).is_file():
        return folder
    with suppress(OSError):
        if ((folder := Path(_note_of_download(name).read_text(encoding="utf-8"))) / _GRAPH).is_file():
            return folder
    return None


def _converted(name: str) -> Path:
    return assets("openvino-int8") / fingerprint(name)


def _note_of_download(name: str) -> Path:
    """Holds the folder of a model that the hub had ready, so that later runs need no network."""
    return assets("downloads") / fingerprint(name)


def _require_converter(name: str) -> None:
    if not find_spec("optimum"):
        raise InputError(
            f"local:{name} must be converted to OpenVINO's format, which needs PyTorch. "
            "Install burnish with its extra `local`, or name a model that is already in that format."
        )


def _download(name: str) -> Path:
    prepare_hub_client()
    from huggingface_hub import hf_hub_download, model_info

    try:
        info = model_info(name)
        files = [file.rfilename for file in info.siblings or () if "/" not in file.rfilename]
        if _GRAPH not in files:
            _require_converter(name)  # before gigabytes are fetched
        paths = [
            hf_hub_download(name, file, revision=info.sha)
            for file in files
            if any(fnmatch(file, pattern) for pattern in _WANTED)
        ]
        return Path(paths[0]).parent
    except InputError:
        raise
    except Exception as error:  # the hub client's network errors have no common base
        cause = f"{type(error).__name__}: {error}".partition("\n")[0]  # the other lines are general advice
        raise Fatal(
            f"local:{name} is not a folder and could not be downloaded from Hugging Face ({cause:.200}). "
            "Check the name, the network and the disk space, and HF_TOKEN for a gated model."
        ) from error


def _convert(name: str, source: Path, ready: Path) -> None:
    """Convert in a process of its own, which takes PyTorch's memory with it when it ends."""
    partial = ready.with_name(f"{ready.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    export = ["export", "openvino", "--task", "text-generation-with-past", "--weight-format", "int8"]
    done = subprocess.run(
        [*_OPTIMUM, *export, "-m", str(source.resolve()), str(partial)],
        env={**os.environ, "HF_HUB_OFFLINE": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode or not (partial / "openvino_tokenizer.xml").is_file():
        shutil.rmtree(partial, ignore_errors=True)
        raise Fatal(
            f"local:{name} could not be converted ({_cause(done)}). It must be a causal language "
            f"model with safetensors weights. If the download is damaged, delete {source} and run again."
        )
    shutil.rmtree(ready, ignore_errors=True)
    partial.rename(ready)


def _cause(done: subprocess.CompletedProcess[str]) -> str:
    """The exception that ended a process, and the one that it began with. Their later lines are advice."""
    if done.returncode < 0:
        return f"it was ended by signal {-done.returncode}, as happens when memory runs out"
    if not done.returncode:
        return "no tokenizer came of it"
    chain: list[str] = []
    for link, exception in _TRACEBACK.findall(done.stderr):
        chain = [*chain[:1], exception] if link else [exception]  # an earlier traceback was only logged
    causes = chain or done.stderr.strip().splitlines()[-1:] or ["no cause given"]
    return ", and then ".join(cause.rstrip(". ")[:200] for cause in causes)
