"""`prefect server start`, ending with the command that started it, even if that is killed.

Prefect's own temporary server would outlive a killed command, and listen on unseen.
"""

import runpy
import signal
import sys
import threading
import time
from contextlib import suppress

import psutil


def _stop_with(owner_id: int) -> None:
    with suppress(psutil.NoSuchProcess):
        owner = psutil.Process(owner_id)
        while owner.is_running() and owner.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    signal.raise_signal(signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_with, args=[int(sys.argv.pop(1))], daemon=True).start()
    runpy.run_module("prefect", run_name="__main__")
