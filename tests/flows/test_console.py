"""No traceback reaches the console, from the command, its threads or its children."""

import subprocess
import sys

from flows.processes import environment

FAILURES = """
import logging, subprocess, sys, threading
from pm_ingest.flows.console import hide_tracebacks
hide_tracebacks()
print("Rejected (1):\\n  叶片.tif", file=sys.stderr)
try:
    try:
        {}["key"]
    except KeyError:
        raise ExceptionGroup("several", [OSError("one")])
except Exception:
    logging.exception("logged")
subprocess.run([sys.executable, "-c", "raise KeyboardInterrupt"])
subprocess.run([sys.executable, "-c", "raise ValueError('in a child')"])
raise RuntimeError("at last")
"""


def said(env):
    command = [sys.executable, "-c", FAILURES]
    return subprocess.run(command, env=env, capture_output=True, encoding="utf-8").stderr


def test_only_messages_and_the_names_of_errors_are_left(tmp_path):
    assert said(environment(tmp_path)).splitlines() == [
        "Rejected (1):",
        "  叶片.tif",
        "ERROR:root:logged",
        "KeyError: 'key'",
        "ValueError: in a child",
        "RuntimeError: at last",
    ]


def test_debugging_shows_them(tmp_path):
    assert "Traceback" in said(environment(tmp_path, PREFECT_LOGGING_LEVEL="DEBUG"))
