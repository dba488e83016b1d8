import sys

import pytest

from burnish.providers.backend import Fatal
from burnish.providers.local import checkpoints

WRAPPED = """
import traceback
try:
    {}["only logged"]
except KeyError:
    traceback.print_exc()
try:
    object().trace
except AttributeError as error:
    raise RuntimeError("Tracing failed.\\nYou can also provide a module of your own.") %s
"""
BOTH = "AttributeError: 'object' object has no attribute 'trace', and then RuntimeError: Tracing failed"


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (WRAPPED % "", BOTH),
        (WRAPPED % "from error", BOTH),
        (WRAPPED % "from None", "RuntimeError: Tracing failed"),
        ("raise SystemExit('a warning\\nunknown option')", "unknown option"),
        ("import sys; print('a warning', file=sys.stderr)", "no tokenizer came of it"),
        pytest.param(
            "import signal; signal.raise_signal(9)",
            "it was ended by signal 9, as happens when memory runs out",
            marks=pytest.mark.skipif(sys.platform == "win32", reason="it has no such signal"),
        ),
    ],
)
def test_a_failed_conversion_names_its_cause(script, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "_OPTIMUM", (sys.executable, "-c", script))
    with pytest.raises(Fatal) as raised:
        checkpoints._convert("m", tmp_path, tmp_path / "ready")
    assert f"could not be converted ({cause})." in str(raised.value)


def test_a_name_with_a_tilde_that_is_no_user_is_not_a_crash():
    assert checkpoints.fingerprint("~no-such-user/model") == "~no-such-user--model"
