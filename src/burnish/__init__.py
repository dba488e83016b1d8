"""burnish: a better prompt, with honest evidence, inside a budget."""

from importlib import import_module

from burnish.core import __version__

TYPE_CHECKING = False  # importing `typing` would be most of this package's start-up time
if TYPE_CHECKING:
    from burnish.api.aligning import align, align_async
    from burnish.api.estimating import estimate
    from burnish.api.generating import init, init_async
    from burnish.api.optimizing import optimize, optimize_async, resume, resume_async
    from burnish.api.rewriting import rewrite, rewrite_async
    from burnish.api.runs import export, load
    from burnish.api.scoring import compare, compare_async, evaluate, evaluate_async, probe, probe_async
    from burnish.core.errors import BurnishError, InputError, RunStopped
    from burnish.core.scores import Score
    from burnish.run.result import Result
    from burnish.scoring.entropy import semantic_entropy
    from burnish.search.search import Search

__all__ = [
    "BurnishError",
    "InputError",
    "Result",
    "RunStopped",
    "Score",
    "Search",
    "__version__",
    "align",
    "align_async",
    "compare",
    "compare_async",
    "estimate",
    "evaluate",
    "evaluate_async",
    "export",
    "init",
    "init_async",
    "load",
    "optimize",
    "optimize_async",
    "probe",
    "probe_async",
    "resume",
    "resume_async",
    "rewrite",
    "rewrite_async",
    "semantic_entropy",
]

_HOMES = {
    "api.aligning": "align align_async",
    "api.estimating": "estimate",
    "api.generating": "init init_async",
    "api.optimizing": "optimize optimize_async resume resume_async",
    "run.result": "Result",
    "api.rewriting": "rewrite rewrite_async",
    "api.runs": "export load",
    "api.scoring": "compare compare_async evaluate evaluate_async probe probe_async",
    "core.errors": "BurnishError InputError RunStopped",
    "scoring.entropy": "semantic_entropy",
    "core.scores": "Score",
    "search.search": "Search",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that `burnish --help` does not wait for NumPy."""
    for home, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"burnish.{home}"), name)
    raise AttributeError(f"module 'burnish' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
