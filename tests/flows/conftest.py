import sys

import pytest
from flows.processes import Server, environment, free_port, started, wait_until


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("prefect")


@pytest.fixture(scope="session")
def server(home):
    """A lab's own server, started by Prefect's own command."""
    port = free_port()
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1"]
    env = environment(
        home,
        PREFECT_SERVER_UI_API_URL="/api",
        DO_NOT_TRACK="1",
        PREFECT_SERVER_ANALYTICS_ENABLED="false",
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(home / "ui"),
    )
    with started([*command, "--port", port, "--analytics-off"], home / "log", env) as process:
        wait_until(lambda: process.poll() is not None or Server(port).is_up())
        assert process.poll() is None
        yield Server(port)


@pytest.fixture
def env(home, server):
    return environment(home, PREFECT_API_URL=server.api)
