"""An environment of its own for each rival tool, since their dependencies conflict."""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

from burnish.runtime.cache import cache_dir

ROOT = Path(__file__).resolve().parents[1]
HOME = cache_dir().resolve() / "head_to_head"  # environments, and logs, which hold text from the data sets
PACKAGES = {
    "gepa": ["gepa==0.1.4", "litellm==1.117.1"],
    "dspy": ["dspy==3.5.1"],
    "promptolution": ["promptolution[api]==2.3.0"],
    "inspect_ai": ["inspect-ai==0.3.299", "openai==3.80.0"],
}
OLDER_PYTHONS = {"promptolution": "3.12"}  # the newest that it supports
OFFLINE = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "no_proxy": "127.0.0.1",
}


def interpreter(tool):
    """The Python that runs a tool. A rival's environment is made on first use."""
    if tool not in PACKAGES:
        return sys.executable
    folder, packages = HOME / tool, PACKAGES[tool]
    python, done = folder / ("Scripts" if os.name == "nt" else "bin") / "python", folder / "installed.json"
    if not (done.exists() and json.loads(done.read_bytes()) == packages):
        print(f"Installing {' '.join(packages)} in {folder}", flush=True)
        uv = shutil.which("uv")
        if tool in OLDER_PYTHONS:
            subprocess.run(["uv", "venv", "--clear", "--python", OLDER_PYTHONS[tool], folder], check=True)
        else:
            venv.create(folder, clear=True, with_pip=not uv, symlinks=os.name != "nt")
        pip = [python, "-m", "pip", "install", "--no-compile"]
        install = [uv, "pip", "install", "--python", python] if uv else pip
        subprocess.run([*install, "--quiet", *packages], check=True)
        done.write_text(json.dumps(packages))
    return python


def isolated(folder):
    """The variables for a tool's process: no telemetry, and empty caches in `folder`."""
    code = f"{ROOT}{os.pathsep}{ROOT / 'src'}"  # this checkout's burnish, whichever is installed
    own = {"BURNISH_CACHE_DIR": str(folder), "DSPY_CACHEDIR": str(folder), "PYTHONPATH": code}
    return os.environ | OFFLINE | own


def commit():
    described = subprocess.run(
        ["git", "describe", "--always", "--dirty"], cwd=ROOT, capture_output=True, text=True
    )
    return described.stdout.strip()
