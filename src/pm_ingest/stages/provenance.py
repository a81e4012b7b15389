"""What a manifest records of how, from where and when its version was made."""

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

import cv2

from pm_ingest.stages.cache import CachedWork
from pm_ingest.store.checksums import checksum_of_values

_LIBRARIES = ("numpy", "pillow", "simplejpeg", "tifffile", "imagecodecs")


def library_versions() -> str:
    """Such as `opencv=5.1.0 numpy=2.4.6`."""
    # OpenCV is distributed under four names, so it is asked itself.
    return f"opencv={cv2.__version__} {_other_versions()}"


@cache
def _other_versions() -> str:
    return " ".join(f"{name}={version(name)}" for name in _LIBRARIES)


def libraries_of(work: Iterable[CachedWork | None]) -> dict[str, str]:
    """Finished work outlasts an upgrade, so one dataset may name two versions of a library."""
    used = {pair for text in {done.libraries for done in work if done} for pair in text.split()}
    versions = defaultdict(list)
    for name, number in sorted(pair.split("=") for pair in used):
        versions[name].append(number)
    return {name: ", ".join(numbers) for name, numbers in versions.items()}


def checksum_of_pixels(work: Iterable[CachedWork | None]) -> str:
    return checksum_of_values(sorted({done.shard.checksum for done in work if done and done.shard}))


def relative_path(path: Path, root: Path) -> str:
    """On Windows, no relative path leads to another drive: there, the name alone is kept."""
    path = path.resolve()
    return Path(os.path.relpath(path, root)).as_posix() if path.drive == root.drive else path.name
