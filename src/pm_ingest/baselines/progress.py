"""Progress on stderr: a bar in a terminal, and plain lines in a log."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


@dataclass(frozen=True)
class Progress:
    shown: bool = False
    prefix: str = ""

    def bar(self, items: Iterable[Item], title: str) -> Iterable[Item]:
        hidden = None if self.shown else True  # None: unless stderr is a terminal
        bar: Iterable[Item] = tqdm(items, self.prefix + title, leave=False, disable=hidden)
        return bar

    def say(self, line: str) -> None:
        if self.shown:
            tqdm.write(self.prefix + line, file=sys.stderr)
