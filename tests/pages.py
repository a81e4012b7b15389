"""Runs a page of the manual as a reader would, from top to bottom."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from kit import COMMAND

DOCS = Path(__file__).parents[1] / "docs"


def steps(text):
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S):
        if language == "python":
            yield [sys.executable, "-c", code]
            continue
        for line in code.splitlines():
            program, *arguments = shlex.split(line)
            assert program == "pm-ingest"
            yield [*COMMAND, *arguments]


def follow(page, folder):
    """Return all that the page's commands and programs print."""
    printed = ""
    for step in steps((DOCS / page).read_text(encoding="utf-8")):
        done = subprocess.run(step, cwd=folder, capture_output=True, encoding="utf-8", check=False)
        assert done.returncode == 0, f"{step}\n{done.stdout}\n{done.stderr}"
        printed += done.stdout
    return printed
