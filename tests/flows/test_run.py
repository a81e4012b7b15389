"""`pm-ingest run`, against a real Prefect server."""

import json
import subprocess
import sys

import pytest
from flows.processes import PATIENCE, environment, free_port, wait_until, write_recipe
from kit import latest, manifest, run, write_leaf, write_leaves

import pm_ingest

ODD_NAME = "day 1/``` [a](b) _x_ &amp; {y} %s"


def python(code, *arguments, env):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, env=env, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_flow_makes_the_one_shot_dataset_in_named_tasks(tmp_path, source, out, server, env):
    write_leaves(source, range(6))
    recipe = write_recipe(tmp_path, "plain", "augment = 'geometric'\ncopies = 2")
    done = run("run", recipe, "--json", env=env)
    assert done.returncode == 0, done.stderr
    options = {"tile": 32, "augment": "geometric", "copies": 2}
    one_shot = pm_ingest.ingest("fluorcam", source, out=tmp_path / "one-shot", **options)
    assert json.loads(done.stdout)["fingerprint"] == manifest(out)["fingerprint"]
    assert manifest(out)["fingerprint"] == one_shot.fingerprint
    assert "leaf03" in (out / "reports/v0001.html").read_text(encoding="utf-8")

    (flow_run,) = server.runs("plain")
    assert flow_run["state_name"] == "Published"
    stages = {"discover", "process", "split", "augment", "publish", "report"}
    wait_until(lambda: {task["name"] for task in server.of(flow_run, "task_runs")} == stages)
    (summary,) = server.of(flow_run, "artifacts")
    assert "Published version 1" in summary["data"]

    assert "is up to date" in run("run", recipe, env=env).stdout
    assert latest(out).name == "v0001"


def test_the_ui_shows_which_file_failed_and_why(tmp_path, source, out, server, env, chromium):
    from playwright.sync_api import expect, sync_playwright

    write_leaves(source, range(3))
    write_leaf(source / ODD_NAME, 9)
    (source / f"{ODD_NAME}_Fm.tif").write_bytes(b"")
    (out / "reports").parent.mkdir()
    (out / "reports").write_text("in the way of the report")
    done = run("run", write_recipe(tmp_path, "faulty"), env=env)
    assert done.returncode == 3
    assert "No report" in done.stderr
    assert "Traceback" not in done.stderr
    fault = next(line.strip() for line in done.stdout.splitlines() if "_Fm.tif: " in line)
    path, reason = fault.split(": ", 1)
    assert path == f"{ODD_NAME}_Fm.tif"

    (flow_run,) = server.runs("faulty")
    artifacts = {artifact["type"]: artifact for artifact in server.of(flow_run, "artifacts")}
    rows = json.loads(artifacts["table"]["data"])
    assert rows == [{"file": path, "reason": reason, "capture": ODD_NAME}]
    pages = {
        f"runs/flow-run/{flow_run['id']}": ["FilesRejected", fault],
        f"artifacts/artifact/{artifacts['table']['id']}": [path, reason],
        f"artifacts/artifact/{artifacts['markdown']['id']}": [path],
    }
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.route(lambda url: not url.startswith(server.origin), lambda route: route.abort())
        for address, texts in pages.items():
            page.goto(f"{server.origin}/{address}", timeout=PATIENCE * 1000)
            for text in texts:
                expect(page.get_by_text(text).first).to_be_visible(timeout=60_000)


def test_a_refusal_fails_the_run_and_keeps_the_rejected_files(tmp_path, source, out, server, env):
    write_leaves(source, range(3))
    (source / "leaf01_Fo.tif").write_bytes(b"")
    done = run("run", write_recipe(tmp_path, "strict"), "--strict", env=env)
    assert (done.returncode, list(out.glob("versions/*"))) == (1, [])
    assert done.stderr.count("--strict") == 1
    assert "Traceback" not in done.stderr
    (flow_run,) = server.runs("strict", "FAILED")
    assert "leaf01_Fo.tif" in flow_run["state"]["message"]
    keys = {artifact["key"] for artifact in server.of(flow_run, "artifacts")}
    assert keys >= {"dataset-summary", "dataset-rejected"}


@pytest.mark.parametrize("is_dead", [True, False], ids=["dead", "without /api"])
def test_a_wrong_address_gets_one_line(tmp_path, source, home, server, is_dead):
    address = f"http://127.0.0.1:{free_port()}/api" if is_dead else server.origin
    env = environment(home, PREFECT_API_URL=address)
    done = run("run", write_recipe(tmp_path, "lost"), env=env)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert address in line
    assert "PREFECT_API_URL" in line


FAULTS = """
import errno, json, pathlib, sys
from pm_ingest import IngestError
from pm_ingest.flows import ingest_flow, tasks

tasks.RETRY_DELAYS[:] = [0.01] * 3
folder, read_bytes = pathlib.Path(sys.argv[1]), pathlib.Path.read_bytes

def outcome(fault, times):
    reads = []
    def read(path):
        if path.name == "leaf01_Fm.tif":
            reads.append(path)
            if len(reads) <= times and fault == "rewritten":
                path.write_bytes(read_bytes(path) + b"\\0")
            elif len(reads) <= times:
                raise OSError(getattr(errno, fault), "simulated fault", str(path))
        return read_bytes(path)
    pathlib.Path.read_bytes = read
    try:
        options = {"out": str(folder / f"{fault}-{times}")}
        return ingest_flow(folder / "faults.toml", options, report=False).status, len(reads)
    except IngestError as error:
        return str(error).split(": ")[-1], len(reads)

cases = [("EIO", 2), ("EIO", 99), ("ENOSPC", 1), ("ENOENT", 1), ("rewritten", 1)]
print(json.dumps([outcome(*case) for case in cases]))
"""


def test_only_passing_faults_are_retried(tmp_path, source, env):
    write_leaves(source, range(3))
    write_recipe(tmp_path, "faults")
    assert json.loads(python(FAULTS, tmp_path, env=env)) == [
        ["published", 3],
        ["simulated fault. Finished work is kept", 4],
        ["simulated fault; free some space. Finished work is kept", 1],
        ["simulated fault. Finished work is kept", 1],
        ["published", 2],
    ]


SCHEDULED = """
import json, pathlib, sys
from pm_ingest.flows import ingest_flow, stages

folder, discover, surveys = pathlib.Path(sys.argv[1]), stages.discover, []
stages.discover = lambda recipe: surveys.append(recipe) or discover(recipe)

def outcome():
    surveys.clear()
    summary = ingest_flow(folder / "nightly.toml", scheduled=True, report=False)
    return summary.status, summary.version, summary.exit_status, len(surveys)

outcomes = [outcome(), outcome()]
(folder / "scores.csv").write_text("sample,severity\\nleaf00,45\\nleaf02,2\\n")
outcomes.append(outcome())
with (folder / "nightly.toml").open("a") as recipe:
    recipe.write("overlap = 8")
print(json.dumps([*outcomes, outcome()]))
"""


def test_a_nightly_run_waits_out_new_files_and_skips_only_unchanged_ones(tmp_path, source, env):
    write_leaves(source, range(3))
    (source / "leaf01_Fo.tif").write_bytes(b"")
    (tmp_path / "scores.csv").write_text("sample,severity\nleaf00,12.5\n")
    write_recipe(tmp_path, "nightly", "cron = '0 2 * * *'\nsettle = 0.2\nsheet = 'scores.csv'\n")
    assert json.loads(python(SCHEDULED, tmp_path, env=env)) == [
        ["published", 1, 3, 1],
        ["up_to_date", 1, 3, 0],
        ["published", 2, 3, 1],
        ["published", 3, 3, 1],
    ]


def test_usage_reporting_is_off_unless_the_user_turns_it_on(home):
    code = (
        "import os, pm_ingest.flows, prefect.settings as s; s = s.get_current_settings();"
        "print(os.environ['DO_NOT_TRACK'], s.cloud.enable_orchestration_telemetry,"
        "s.telemetry.enable_resource_metrics, s.server.analytics_enabled)"
    )
    assert python(code, env=environment(home)).split() == ["1", "False", "False", "False"]
    env = environment(home, PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS="true")
    assert python(code, env=env).split() == ["1", "False", "True", "False"]


def test_one_shot_commands_and_recipes_do_without_prefect(source, out, home):
    code = (
        "import sys; from pm_ingest.cli import cli\n"
        "for words in (['fluorcam', *sys.argv[1:]], ['recipe'], ['run', 'x']):\n"
        "    try: cli(words)\n"
        "    except SystemExit as exit: print('status', exit.code)\n"
        "print('prefect' in sys.modules)"
    )
    lines = python(
        code, write_leaves(source, [1]), "--out", out, env=environment(home)
    ).splitlines()
    assert [line[-1] for line in lines if line.startswith("status")] == ["0", "0", "2"]
    assert lines[-1] == "False"
