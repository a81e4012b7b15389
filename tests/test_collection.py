"""pytest passes over some folders, such as `build`, without a word. No test may lie in one."""

import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).parent


def test_every_file_that_holds_tests_is_collected():
    listing = subprocess.run(
        [sys.executable, "-m", "pytest", "--collect-only", "-qq", "-m", "", "-W", "ignore"],
        cwd=TESTS.parent,
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    collected = {line.partition(":")[0] for line in listing.stdout.splitlines()}
    written = {
        path.relative_to(TESTS.parent).as_posix()
        for path in TESTS.rglob("*.py")
        if "\ndef test_" in path.read_text(encoding="utf-8")
    }
    assert written - collected == set()
