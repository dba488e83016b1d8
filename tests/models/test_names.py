import re
from pathlib import Path

import pytest

from burnish.providers import open_backend
from burnish.run.models import ModelResolver
from burnish.task.model_names import DEFAULT_MODEL, EXAMPLE_MODEL, OTHER_EXAMPLES
from burnish.task.model_spec import ModelSpec
from burnish.task.settings import Settings

ROOT = Path(__file__).parents[2]
HOSTED = {EXAMPLE_MODEL, *OTHER_EXAMPLES}


def test_the_docs_name_only_the_listed_hosted_models():
    patterns = ("README.md", "docs/*.md", "examples/*.*", "src/burnish/api/examples/*/task.yaml")
    named = {
        (file.name, name)
        for pattern in patterns
        for file in ROOT.glob(pattern)
        for name in re.findall(r"\b(?:openai|anthropic|gemini):[a-z][\w.-]*\w", file.read_text("utf-8"))
    }
    assert named
    assert {(file, name) for file, name in named if name not in HOSTED} == set()


@pytest.mark.parametrize("model", sorted(HOSTED))
def test_each_listed_model_has_a_known_price(model):
    assert open_backend(ModelSpec(model=model), print).price(1000, 1000) > 0


def test_the_default_model_takes_every_role():
    models = ModelResolver(Settings(), print)
    assert models.targets[0].backend.name == models.judge(None, {}).backend.name == DEFAULT_MODEL
    assert DEFAULT_MODEL in (ROOT / "docs/models.md").read_text("utf-8")
