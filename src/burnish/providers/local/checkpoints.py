"""Get a model ready for the embedded engine: download it, and convert it once."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from fnmatch import fnmatch
from pathlib import Path

from filelock import FileLock

from burnish.data.files import expand_user
from burnish.providers.backend import Fatal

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
    """The folder that holds the model `name`, a hub id or a folder, in OpenVINO's format."""
    source = expand_user(name)
    if (source / _GRAPH).is_file():
        return source
    os.environ.update(NO_TELEMETRY)
    from huggingface_hub import cached_assets_path

    ready = cached_assets_path("burnish", "openvino-int8") / fingerprint(name)
    with FileLock(f"{ready}.lock"):
        if not (ready / _GRAPH).is_file():
            if not source.is_dir():
                tell(f"Downloading {name}.")
                source = _download(name)
            if (source / _GRAPH).is_file():
                return source
            tell(f"Converting {name} to int8. This happens once.")
            _convert(name, source, ready)
    return ready


def fingerprint(name: str) -> str:
    """A file name for the model, which changes when a folder's weights are saved anew."""
    folder = expand_user(name)
    if not folder.is_dir():
        return name.replace("/", "--")
    files = sorted(
        (str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in folder.resolve().iterdir()
    )
    return f"{folder.resolve().name}-{hashlib.sha256(repr(files).encode()).hexdigest()[:16]}"


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download, model_info

    try:
        info = model_info(name)
        files = [file.rfilename for file in info.siblings or () if "/" not in file.rfilename]
        paths = [
            hf_hub_download(name, file, revision=info.sha)
            for file in files
            if any(fnmatch(file, pattern) for pattern in _WANTED)
        ]
        return Path(paths[0]).parent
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
