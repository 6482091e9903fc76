import os
import uuid
from contextlib import ExitStack

import pytest

from tests.server.rig import Relay, Server, Tenant


@pytest.fixture(autouse=True)
def _no_settings_of_the_user(monkeypatch):
    for name in ("OVERSIGHT_TOKEN", "OVERSIGHT_TIMEOUT", "OVERSIGHT_SPOOL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def sqlite_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with Server(str(folder / "store.db"), folder) as server:
        yield server


@pytest.fixture(scope="session")
def postgres_server(tmp_path_factory):
    url = os.environ.get("OVERSIGHT_TEST_POSTGRES")
    if not url:
        pytest.skip("OVERSIGHT_TEST_POSTGRES does not name a PostgreSQL database")
    import psycopg

    schema = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection, ExitStack() as stack:
        connection.execute(f"CREATE SCHEMA {schema}")
        stack.callback(connection.execute, f"DROP SCHEMA {schema} CASCADE")
        yield stack.enter_context(Server(f"{url}?options=-csearch_path%3D{schema}", tmp_path_factory.mktemp("server")))


@pytest.fixture(params=["sqlite", "postgres"])
def server(request):
    """A server on each database in turn. Tests share it, each with a bank of its own."""
    return request.getfixturevalue(f"{request.param}_server")


@pytest.fixture
def tenant(server):
    return Tenant(server)


@pytest.fixture
def any_tenant(sqlite_server):
    """For what does not depend on the database."""
    return Tenant(sqlite_server)


@pytest.fixture
def relay(sqlite_server):
    with Relay(sqlite_server.port) as relay:
        yield relay
