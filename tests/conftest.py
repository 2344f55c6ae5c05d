import pytest

from tests.support.model_server import ModelServer
from tests.support.services import Postgres, Redis
from tests.support.site import Site


@pytest.fixture(scope="session")
def postgres():
    """Shared, so a test that stops its server starts one of its own."""
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis():
    with Redis() as server:
        yield server


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def site(tmp_path, model):
    """Embedded."""
    with Site(tmp_path, model.url) as embedded:
        yield embedded


@pytest.fixture
def cluster(site, postgres, redis):
    """On real servers, with no worker yet."""
    return site.join(postgres.create_database(), redis.url)
