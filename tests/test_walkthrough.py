"""Runs docs/walkthrough.md as a reader would, from top to bottom."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from kit import COMMAND, captures

PAGE = Path(__file__).parents[1] / "docs/walkthrough.md"


def steps():
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", PAGE.read_text(encoding="utf-8"), re.M | re.S)
    for language, code in blocks:
        if language == "python":
            yield [sys.executable, "-c", code]
            continue
        for line in code.splitlines():
            program, *arguments = shlex.split(line)
            assert program == "pm-ingest"
            yield [*COMMAND, *arguments]


@pytest.mark.torch
def test_the_walkthrough_leads_to_a_trained_model(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # beside other tests, its threads would spin
    printed = ""
    for step in steps():
        done = subprocess.run(
            step, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False
        )
        assert done.returncode == 0, f"{step}\n{done.stdout}\n{done.stderr}"
        printed += done.stdout

    assert "augment: none -> geometric" in printed
    assert "another split" not in printed
    assert float(re.search(r"Validation accuracy: ([\d.]+)", printed)[1]) > 0.5  # of three labels
    dop = {
        name: float(value) for name, value in re.findall(r"^(leaf|spore) +([\d.]+)$", printed, re.M)
    }
    assert dop["spore"] < dop["leaf"]
    assert len(captures(tmp_path / "archive/fluorcam")) == 94
    assert [path.name for path in tmp_path.glob("datasets/fluorcam/versions/*")] == ["v0002"]
    for name in ("fluorcam.html", "exports/voc/class_names.txt", "exports/table/captures.xlsx"):
        assert (tmp_path / name).stat().st_size
