"""Keeping tracebacks off the console of `run` and `serve`.

They come from Prefect's log, its threads, its server and the processes that it starts for each
run, some before any code of ours is loaded. All that these share is the standard error stream.
"""

import atexit
import os
import re
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TextIO

_STDERR = 2
_END = "\0\n"
_START_OF_FRAMES = re.compile(r'Traceback \(most recent call last\):|^[\s|]+File ".*", line \d')
_AROUND_FRAMES = re.compile(
    r"During handling of the above|The above exception was|Process SpawnProcess-|Exception ignored"
    r"|[\w.]*(KeyboardInterrupt|TerminationSignal|CancelledError)\b"
)


def without_tracebacks(lines: Iterable[str]) -> Iterator[str]:
    """Leave of each traceback only its last line, which names the error."""
    in_frames = False
    for line in lines:
        in_frames = bool(_START_OF_FRAMES.search(line)) or (in_frames and line[0].isspace())
        if not (in_frames or line.isspace() or _AROUND_FRAMES.match(line)):
            yield line


def hide_tracebacks() -> TextIO:
    """Filter the standard error of this process and its children. Return the stream as it was."""
    if os.environ.get("PREFECT_LOGGING_LEVEL", "").upper() == "DEBUG":
        return sys.stderr
    console = _writer(os.dup(_STDERR), sys.stderr.encoding)
    reading_end, writing_end = os.pipe()
    os.dup2(writing_end, _STDERR)
    os.close(writing_end)
    sys.stderr = pipe = _writer(_STDERR, "utf-8")
    os.environ["PYTHONIOENCODING"] = "utf-8"  # for the children

    def forward() -> None:
        with os.fdopen(reading_end, encoding="utf-8", errors="replace", closefd=False) as lines:
            for line in without_tracebacks(iter(lines.readline, _END)):
                with suppress(OSError):  # if this thread ended, every writer would wait for ever
                    console.write(line)

    forwarder = threading.Thread(target=forward, daemon=True)
    forwarder.start()

    @atexit.register
    def finish() -> None:
        pipe.write(f"\n{_END}")  # a child may still hold the pipe, so closing it would not do
        forwarder.join(timeout=5)

    return console


def _writer(descriptor: int, encoding: str) -> TextIO:
    return os.fdopen(
        descriptor, "w", buffering=1, encoding=encoding, errors="backslashreplace", closefd=False
    )
