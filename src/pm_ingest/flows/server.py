"""The Prefect server that a command talks to: the lab's own, or one that it starts and stops."""

import errno
import logging
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

import httpx
from filelock import FileLock
from prefect.client.orchestration import get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

from pm_ingest.errors import IngestError, UsageError

LOOPBACK = "127.0.0.1"
USUAL_PORT = 4200
_START_SECONDS = 300
_ANSWER_SECONDS = 10
_STOP_SECONDS = 15


def configured_address() -> str | None:
    """`PREFECT_API_URL`, from the environment or a Prefect profile."""
    return get_current_settings().api.url or None


def answers(address: str) -> bool:
    """Whether a Prefect server's API is at `address`."""
    try:
        with httpx.Client(timeout=_ANSWER_SECONDS) as client:
            return client.get(f"{address.rstrip('/')}/health").json() is True
    except (httpx.HTTPError, httpx.InvalidURL, ValueError):
        return False


@contextmanager
def prefect_server(
    *, with_ui: bool = False, host: str = LOOPBACK, port: int | None = None
) -> Iterator[str]:
    """Make sure of a server for the block, and yield the address of its UI."""
    if address := configured_address():
        _require_answer(address)
        with _loss_explained(address):
            yield get_current_settings().ui_url or address
        return
    home = get_current_settings().home
    home.mkdir(parents=True, exist_ok=True)
    # In turns, since two servers would take one port, or both set up a new database.
    with FileLock(home / "pm-ingest-start.lock"):
        port = _free_port(host, port, usual=USUAL_PORT if with_ui else 0)
        origin = f"http://{LOOPBACK if host == '0.0.0.0' else host}:{port}"
        process = _start(host, port, origin, with_ui)
    if not with_ui:
        logging.getLogger("prefect.flow_runs").addFilter(_is_no_link)
    address = f"{origin}/api"
    try:
        with temporary_settings({PREFECT_API_URL: address}), _loss_explained(address):
            yield origin
    finally:
        APILogWorker.drain_all(timeout=_STOP_SECONDS)
        EventsWorker.drain_all(timeout=_STOP_SECONDS)
        _stop(process)


@contextmanager
def _loss_explained(address: str) -> Iterator[None]:
    """Prefect meets a server that has gone away with errors of many kinds."""
    try:
        yield
    except IngestError:
        raise
    except Exception as error:
        _require_answer(address)
        if isinstance(error, OSError):
            raise
        raise IngestError(
            f"the flow failed unexpectedly ({type(error).__name__}: {error}). "
            "Set PREFECT_LOGGING_LEVEL=DEBUG to see where"
        ) from error


def _is_no_link(record: logging.LogRecord) -> bool:
    return not str(record.msg).startswith("View at")


def _require_answer(address: str) -> None:
    remedy = "start it, correct PREFECT_API_URL, or unset that to use a server on this computer"
    try:
        # Prefect's own client, since it has the user's keys and certificates.
        with get_client({"timeout": _ANSWER_SECONDS}, sync_client=True) as client:
            client.read_flows(limit=1)
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        if status in (401, 403):
            remedy = "set PREFECT_API_AUTH_STRING, or PREFECT_API_KEY for Prefect Cloud"
        elif not address.rstrip("/").endswith("/api"):
            remedy = "PREFECT_API_URL should end in /api"
        raise IngestError(f"the server at {address} answers HTTP {status}; {remedy}") from None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, RuntimeError):
        raise IngestError(f"no Prefect server answers at {address}; {remedy}") from None


def _free_port(host: str, asked_for: int | None, usual: int) -> int:
    for port in (usual, 0) if asked_for is None else (asked_for,):
        try:
            with socket.create_server((host, port)) as listener:
                return int(listener.getsockname()[1])
        except OSError as error:
            cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
    raise UsageError(f"cannot listen on {host}:{port}: {cause}; choose another --host or --port")


def _start(host: str, port: int, origin: str, with_ui: bool) -> subprocess.Popen[bytes]:
    # A lab's web proxy cannot reach this computer's loopback.
    bypassed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    os.environ["no_proxy"] = ",".join(filter(None, [bypassed, httpx.URL(origin).host]))
    defaults = {
        "PREFECT_CLI_PROMPT": "false",
        "PREFECT_SERVER_LOGGING_LEVEL": "ERROR",
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # Prefect would let any web page that the user opens call the API.
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": origin,
        # Prefect would unpack its UI beside its code, where a user may not write.
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(get_current_settings().home / "pm-ingest-ui"),
    }
    arguments = [str(os.getpid()), "server", "start", "--host", host, "--port", str(port)]
    if not with_ui:
        arguments += ["--no-ui", "--no-scheduler", "--no-late-runs"]
    # For its greeting. Windows takes DEVNULL for a terminal, on which Prefect then tries to draw.
    with tempfile.TemporaryFile() as unread:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "pm_ingest.flows.server_process", *arguments],
            env=defaults | dict(os.environ),
            stdin=subprocess.DEVNULL,
            stdout=unread,
            # Out of Ctrl-C's reach, so that it is still there to hear how the runs ended.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not answers(f"{origin}/api"):
            if process.poll() is not None or time.monotonic() > deadline:
                raise IngestError(
                    f"Prefect's server did not start. If its database in "
                    f"{get_current_settings().home} is at fault, set PREFECT_HOME to a new folder"
                )
            time.sleep(0.2)
    except BaseException:
        _stop(process)
        raise
    return process


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
