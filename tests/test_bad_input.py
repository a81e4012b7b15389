import json
import subprocess
import sys
from pathlib import Path


def test_damaged_files_give_a_result_or_a_rejection():
    command = [sys.executable, "-W", "error", Path(__file__).with_name("fuzzing.py"), "40"]
    found = json.loads(subprocess.check_output(command))
    assert found["crashes"] == []
    assert 100 < found["accepted"] < 830  # of 960
