"""A real S3 server on loopback, and settings that keep every client from looking elsewhere."""

import os
import sys
import uuid
from contextlib import suppress

import httpx
import pytest
from flows.processes import free_port, started, wait_until
from sharing.leaves import grow
from sharing.relay import Relay


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        monkeypatch.delenv(name)
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}",
        "AWS_ACCESS_KEY_ID": "dummy-key-id",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": tmp_path / "none",
        "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "none",
        "NO_PROXY": "127.0.0.1",
        "PM_INGEST_CACHE": tmp_path / "cache",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def s3_port(tmp_path_factory):
    pytest.importorskip("moto")
    pytest.importorskip("s3fs")
    port, log = free_port(), tmp_path_factory.mktemp("moto") / "log"

    def is_up():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}", trust_env=False, timeout=60).is_success

    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port]
    with started(command, log, os.environ | {"AWS_EC2_METADATA_DISABLED": "true"}) as process:
        wait_until(lambda: process.poll() is not None or is_up())
        yield port


@pytest.fixture
def relay(s3_port, cache, monkeypatch):
    with Relay(s3_port) as relay:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{relay.server_port}")
        yield relay


@pytest.fixture
def store(s3_port, cache):
    """The server itself, with no relay and no pm-ingest in between."""
    import boto3

    client = boto3.resource("s3", endpoint_url=f"http://127.0.0.1:{s3_port}")
    yield client.create_bucket(Bucket=uuid.uuid4().hex)
    client.meta.client.close()


@pytest.fixture
def url(store, relay):
    return f"s3://{store.name}/trials/mildew 2026"


@pytest.fixture
def dataset(source, out):
    grow(source, out, *range(6))
    return out
