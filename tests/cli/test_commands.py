import json
import subprocess
import sys

import pytest
from kit import latest, run, write_leaf, write_leaves

from pm_ingest.cli import COMMANDS


def test_the_main_job_with_no_options(source, tmp_path):
    write_leaves(source, range(3))
    first = run("fluorcam", "source", cwd=tmp_path)
    assert (first.returncode, first.stderr) == (0, "")
    assert "Published version 1" in first.stdout
    info = json.loads(run("info", "datasets/fluorcam@1", "--json", cwd=tmp_path).stdout)
    assert sum(split["tiles"] for split in info["splits"].values()) == 3
    assert run("verify", "datasets/fluorcam", cwd=tmp_path).returncode == 0
    (latest(tmp_path / "datasets/fluorcam") / "tiles.parquet").write_bytes(b"PAR1")
    assert run("verify", "datasets/fluorcam", cwd=tmp_path).returncode == 1


def test_rejected_files_give_status_3_on_every_run(source, out):
    write_leaves(source, range(2))
    (source / "leaf01_Fm.tif").write_bytes(b"")
    for status in ("published", "up_to_date"):
        result = run("fluorcam", source, "--out", out, "--json")
        assert (result.returncode, json.loads(result.stdout)["status"]) == (3, status)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["fluorcam", "absent"], 1, "absent: no such file or folder"),
        (["labelme", "source"], 1, "nothing to publish"),
        (["fluorcam", "source", "--sheet", "absent.csv"], 1, "no such sample sheet"),
        (["fluorcam", "source", "--split", "8:x"], 2, "--split"),
        (["fluorcam", "source", "--channels", "qymaks"], 2, "nearest: 'qy_max'"),
        (["fluorcam", "source", "--sample-pattern", "("], 2, "not a regular expression"),
        (["fluorcam", "source", "--out", "source"], 2, "its own folder"),
        (["info", "source"], 1, "no dataset here"),
    ],
)
def test_expected_failures_have_no_traceback(source, tmp_path, arguments, status, message):
    write_leaves(source, [1])
    result = run(*arguments, cwd=tmp_path)
    assert (result.returncode, "Traceback" in result.stderr) == (status, False)
    assert message in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="no such file name there")
def test_a_file_name_cannot_steer_the_terminal(source, out):
    write_leaf(source / "leaf\x1b]0;title\x07", only=["Fo", "Fm"])
    printed = run("fluorcam", source, "--out", out, "--dry-run").stdout
    assert "leaf\\x1b]0;title\\x07" in printed


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "pydantic"}),
        (["fluorcam", "source"], {"prefect", "pandas", "torch"}),
    ],
)
def test_heavy_libraries_are_not_imported(source, tmp_path, arguments, unwanted):
    write_leaves(source, [1])
    command = [sys.executable, "-X", "importtime", "-m", "pm_ingest", *arguments]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in imported
    assert not imported & unwanted


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    assert run(command, "--help").stdout.startswith(f"Usage: pm-ingest {command}")


def test_demo(tmp_path):
    assert run("demo", cwd=tmp_path).returncode == 0
    for instrument, count in {"fluorcam": 94, "polar": 10, "labelme": 16, "photos": 30}.items():
        dataset = tmp_path / "pm-ingest-demo/datasets" / instrument
        info = json.loads(run("info", dataset, "--json").stdout)
        assert sum(split["captures"] for split in info["splits"].values()) == count
        assert all(info["splits"][split]["tiles"] for split in ("train", "val", "test"))
        assert (dataset / "reports/v0001.html").is_file()
    assert "up to date" in run("demo", "fluorcam", cwd=tmp_path).stdout
