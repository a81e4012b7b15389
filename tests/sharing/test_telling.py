import json
import logging
import subprocess
import sys

import pytest
from flows.processes import environment, write_recipe
from kit import run
from sharing.leaves import grow
from sharing.relay import Listener

from pm_ingest import IngestError, UsageError, ingest
from pm_ingest.instruments.recipe_file import load_recipe


@pytest.fixture
def listener():
    with Listener() as listener:
        yield listener


def test_trouble_is_told_once_and_so_is_its_end(source, out, listener, tmp_path):
    def twice():
        for _ in range(2):
            grow(source, out, notify=listener.address)

    grow(source, out, 1, 2, notify=listener.address)
    source.rename(tmp_path / "away")
    for _ in range(2):
        with pytest.raises(IngestError):
            grow(source, out, notify=listener.address)
    (tmp_path / "away").rename(source)
    twice()
    (source / "leaf03_Fm.tif").write_text("no picture")
    twice()
    (source / "leaf03_Fm.tif").unlink()
    twice()
    assert listener.kinds() == ["failure", "success", "warning", "success"]
    assert "leaf03_Fm.tif" in listener.messages[2]["message"]


def test_versions_are_told_on_request(source, out, listener):
    for numbers in ([1], [], [2]):
        grow(source, out, *numbers, notify=[listener.address], notify_versions=True)
    assert [message["title"] for message in listener.messages] == [
        f"pm-ingest, dataset: version {number} is published" for number in (1, 2)
    ]


def test_a_lost_message_is_sent_again_and_shows_no_address(source, out, listener, caplog, cache):
    caplog.set_level(logging.DEBUG)
    (source / "leaf03_Fm.tif").write_text("no picture")
    listener.status = 500
    summary = grow(source, out, 1, notify=listener.address)
    assert "could not be sent" in caplog.text
    listener.status = 200
    grow(source, out, notify=listener.address)
    assert listener.kinds() == ["warning"]
    assert "hush" not in caplog.text + repr(summary)
    written = (path for root in (out, cache) for path in root.rglob("*") if path.is_file())
    assert not any(b"hush" in path.read_bytes() for path in written)


@pytest.mark.parametrize(
    "line",
    [
        "notify = 'nonsense://hush'",
        "notify = 'hush'",
        "notify = ['json://127.0.0.1/hush', 3]",
        "notify = {a = 'json://127.0.0.1/hush'}",
        "notify = json://127.0.0.1/hush",
        'notify = "json://127.0.0.1/hush\\t"',
        "notfy = 'json://127.0.0.1/hush'",
        "notify_versions = 'json://127.0.0.1/hush'",
    ],
)
def test_a_mistake_does_not_repeat_the_address(tmp_path, line):
    with pytest.raises(UsageError) as refusal:
        load_recipe(write_recipe(tmp_path, "trial", line))
    assert "hush" not in str(refusal.value).replace(str(tmp_path), "")


def test_a_dry_run_tells_nobody(source, out, listener):
    with pytest.raises(IngestError):
        ingest("fluorcam", source, out=out, notify=listener.address, dry_run=True)
    assert not listener.messages


@pytest.mark.slow
def test_scheduled_runs_push_tell_and_show_in_info(dataset, listener, tmp_path):
    recipe = write_recipe(tmp_path, "trial", "settle = 0\npush = 'copy'")
    (tmp_path / "copy").write_text("not mounted")
    script = """
import pathlib, sys
from pm_ingest.flows import ingest_flow
from pm_ingest.flows.server import prefect_server
def once():
    options = {"notify": sys.argv[2]}
    print(ingest_flow(sys.argv[1], options, scheduled=True, return_state=True).name)
with prefect_server():
    once()
    pathlib.Path("copy").unlink()
    once()
    pathlib.Path("source").rename("away")
    once()
    pathlib.Path("away").rename("source")
    once()
    with open(sys.argv[1], "a") as recipe:
        recipe.write("\\ntiel = 64")
    once()
"""
    done = subprocess.run(
        [sys.executable, "-c", script, recipe, listener.address],
        cwd=tmp_path,
        env=environment(tmp_path / "prefect"),
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert done.stdout.split() == ["Failed", "Unchanged", "Failed", "Unchanged", "Failed"], (
        done.stderr
    )
    assert listener.kinds() == ["failure", "success", "failure", "success", "failure"]
    assert (tmp_path / "copy/versions/v0001").is_dir()
    assert "hush" not in done.stderr
    assert not any(b"hush" in path.read_bytes() for path in tmp_path.glob("prefect/prefect.db*"))
    assert "failed" in run("info", dataset).stdout.splitlines()[-1]
    assert (
        "tiel" in json.loads(run("info", dataset, "--json").stdout)["last_scheduled_run"]["message"]
    )
