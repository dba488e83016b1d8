"""The published settings of each paper's experiments."""

from burnish.methods.method import Preset

PROMISE_PAPER = Preset(
    settings={"test_size": 0.85, "context_tokens": 2048},
    target={"temperature": 0.0},
    optimizer={"temperature": 1.0, "top_p": 1.0},
    exam_target={"max_tokens": 1, "api": "completion"},
)
ENTROPY_PAPER = Preset(
    settings={"samples": 8, "estimator": "snn", "judge_form": "written"},
    target={"temperature": 0.8, "max_tokens": 512},
    optimizer={"temperature": 0.6, "top_p": 0.95, "max_tokens": 512},
    judge={"temperature": 0.2, "max_tokens": 512},
)
