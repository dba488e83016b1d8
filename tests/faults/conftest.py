import pytest
import world
from server import Server

from burnish.cli.main import run
from burnish.runtime import client as line


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(line, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(line, "LONGEST_WAIT", 0.02)
    monkeypatch.setattr(line, "LONGEST_OUTAGE", 0.05)


@pytest.fixture
def server():
    """It answers as the scripted world does, until a test sets another `handler`."""
    with Server(world.handler) as running:
        yield running


@pytest.fixture
def cli(capsys):
    """The command line, in this process. Gives its exit status, its output and its messages."""

    def call(*arguments):
        status = run([str(each) for each in arguments])
        return status, *capsys.readouterr()

    return call


@pytest.fixture
def task(server):
    """The arguments of a small run, for `optimize(**task)`."""
    settings = {"model": server.model, "method": "promise", "candidates": 6, "out": "run"}
    return {"prompt": world.SEED, "data": world.rows(80), **settings}


@pytest.fixture
def flags(server):
    """The same run, for the command line."""
    data = world.write_rows(records=world.rows(80))
    search = ("--method", "promise", "--candidates", 6, "--out", "run")
    return ("optimize", "--prompt", world.SEED, "--data", data, "--model", server.model, *search)
