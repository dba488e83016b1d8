"""A file that someone else may have written runs code, or sends a key, only on the user's say-so."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

from burnish.core.errors import InputError
from burnish.providers import is_endpoint
from burnish.providers.remote.routes import find_route, is_own_machine, variables_sent
from burnish.run.storage.snapshot import Snapshot
from burnish.task.model_spec import ModelSpec
from burnish.task.settings import Settings
from burnish.task.task_file import Gathered


def check_task_file(task: Path, gathered: Gathered) -> None:
    """Refuse what the task file would do that the user did not choose themselves."""
    wanted = _risks(gathered.settings).difference(*map(_risks, gathered.own))
    # A file such as ../.env holds keys too, and a prompt can be read from any file.
    private = [file for file in gathered.files if not _belongs(file, task.parent)]
    if private and (servers := _servers(gathered.settings).difference(*map(_servers, gathered.own))):
        wanted.add(f"send {private[0].resolve()} to {', '.join(sorted(servers))}")
    _refuse(wanted, task)


def check_links(folder: Path) -> None:
    """Refuse a run folder through whose links a resume would write elsewhere."""
    links = (path for path in folder.rglob("*") if path.is_symlink())
    _refuse([f"write through the link {link}" for link in links][:1], folder)


def check_run(folder: Path, settings: Settings, snapshot: Snapshot) -> None:
    if (wanted := _risks(settings)) and not _marker(snapshot).exists():
        _refuse(wanted, folder)


def remember(settings: Settings, snapshot: Snapshot) -> None:
    """So that the user can resume this very run without saying so again."""
    with suppress(OSError):
        if _risks(settings):
            _marker(snapshot).parent.mkdir(parents=True, exist_ok=True)
            _marker(snapshot).touch()


def _risks(settings: Settings) -> set[str]:
    """What these settings would do that needs trust, each as the end of a sentence."""
    found = set()
    if settings.run:
        found.add(f"run the command {settings.run!r} in {Path(settings.run_in or '.').resolve()}")
    for named in (settings.metric, *settings.guard):
        if isinstance(named, str) and ":" in named:
            found.add(f"run the code in {Path(named.rpartition(':')[0]).absolute()}")
    for spec in _endpoints(settings):
        if spec.api_key_env or spec.headers:
            addresses = find_route(spec).urls or (spec.model,)
            found |= {f"send ${name} to {url}" for name in variables_sent(spec) for url in addresses}
    return found


def _servers(settings: Settings) -> set[str]:
    """The addresses that are neither a provider's own nor on this machine."""
    specs = (spec for spec in _endpoints(settings) if spec.urls or "@" in spec.model)
    routes = (find_route(spec) for spec in specs if not is_own_machine(spec))
    return {url for route in routes if not route.official for url in route.urls}


def _endpoints(settings: Settings) -> list[ModelSpec]:
    models = (*settings.model, settings.optimizer, settings.judge, settings.test_judge, settings.encoder)
    models += (settings.baseline_model,)
    specs = (ModelSpec(model=model) if isinstance(model, str) else model for model in models)
    return [spec for spec in specs if isinstance(spec, ModelSpec) and is_endpoint(spec)]


def _belongs(file: Path, folder: Path) -> bool:
    file, folder = file.resolve(), folder.resolve()
    return file.is_relative_to(folder) and not any(part[0] == "." for part in file.relative_to(folder).parts)


def _refuse(wanted: Iterable[str], source: Path) -> None:
    if said := " and ".join(sorted(wanted)):
        raise InputError(f"{source} would {said}. If you trust it, pass --trust.")


def _marker(snapshot: Snapshot) -> Path:
    digest = hashlib.sha256(json.dumps([snapshot.id, snapshot.settings]).encode()).hexdigest()
    return user_state_path("burnish") / "approved" / digest
