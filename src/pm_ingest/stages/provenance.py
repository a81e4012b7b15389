"""What decides the pixels, besides the files and the settings."""

from collections.abc import Iterable
from importlib.metadata import version

import cv2

from pm_ingest.stages.cache import Finished
from pm_ingest.store.checksums import checksum_of_values

_LIBRARIES = ("numpy", "pillow", "simplejpeg", "tifffile", "imagecodecs")


def library_versions() -> dict[str, str]:
    # OpenCV is distributed under four names, so it is asked itself.
    return {"opencv": cv2.__version__} | {name: version(name) for name in _LIBRARIES}


def checksum_of_pixels(work: Iterable[Finished | None]) -> str:
    return checksum_of_values(sorted({done.shard.checksum for done in work if done and done.shard}))
