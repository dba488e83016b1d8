import shutil

import pytest
import world
from server import Server

import burnish


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    """A labelled run and a judged one, in the scripted world."""
    folder = tmp_path_factory.mktemp("runs")
    with (
        pytest.MonkeyPatch.context() as patch,
        Server(lambda body: world.vectors(body) if "input" in body else world.handler(body)) as server,
    ):
        for name in ("BURNISH_CACHE_DIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
            patch.setenv(name, str(folder / name))
        patch.chdir(folder)
        model = world.function()
        return (
            burnish.optimize(world.SEED, world.rows(150), model=model, budget_calls=700),
            burnish.optimize(
                system="Be a writer.",
                requirements="Be vivid.",
                data=world.questions(30),
                model=model,
                encoder=server.model,
                budget_calls=1500,
            ),
        )


@pytest.fixture
def labelled(runs):
    return runs[0]


@pytest.fixture
def judged(runs):
    return runs[1]


@pytest.fixture
def long(labelled):
    """The labelled run, as if one sentence in the middle of 400 words had been replaced."""
    rules = [f"Rule {n} says what to do with a ticket of kind {n}." for n in range(36)]
    old, new = (
        " ".join([*rules[:30], middle, *rules[30:]]) for middle in ("Never copy card numbers.", world.MAGIC)
    )
    texts = {"original_prompts": {"user": old}, "candidate_prompts": {"user": new}}
    return labelled.model_copy(update={"original_prompt": old, "candidate": new, **texts})


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("There is no chromium on PATH.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
