import pytest
import world
from server import Server
from thinker import PRICE, Thinker


@pytest.fixture
def server():
    """Its `handler` reasons for 200 to 3,000 tokens, and keeps accounts."""
    with Server(Thinker()) as running:
        yield running


@pytest.fixture
def job(server):
    """The arguments that all the commands share."""
    return {"data": world.rows(80), "model": server.model, "price": PRICE}
