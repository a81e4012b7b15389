"""The plugin gets its command, recipe, flow, report and exports with no change to pm-ingest."""

import subprocess
import sys

import pytest

from pm_ingest import open_dataset, testing


class TestWalz(testing.InstrumentContract):
    instrument = "walz"


def test_its_command_recipe_and_flow(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "pm_ingest", *arguments]
        return subprocess.check_output(command, cwd=tmp_path, encoding="utf-8")

    assert "Walz Imaging-PAM" in run("--help")
    run("demo", "walz", "--out", "demo")
    run("walz", "demo/simulated/walz", "--leaf-level", "0.2", "--out", "by-command")
    (tmp_path / "trial.toml").write_text(run("recipe", "walz"), encoding="utf-8")
    run("run", "trial.toml", "--source", "demo/simulated/walz")
    for dataset in ("by-command", "datasets/walz"):
        values = open_dataset(tmp_path / dataset, "all").measurements.value
        assert values.tolist() == pytest.approx([0.8] * 10, abs=0.01)
