"""A model that `teach` saved, as the pipeline sees it. PyTorch is loaded by the first `segment`."""

import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pm_ingest.baselines.model_folder import (
    BACKBONE_WEIGHTS,
    WEIGHTS,
    explaining_damage,
    read_description,
    require_extra,
)
from pm_ingest.errors import BadFile
from pm_ingest.imaging.arrays import Array
from pm_ingest.store.checksums import checksum_of_file, checksum_of_values
from pm_ingest.store.records import SplitRow

if TYPE_CHECKING:
    from pm_ingest.baselines.taught.model import TaughtModel

TAUGHT = "taught"
"""The `model` in model.json."""

_IDENTIFYING = ("channels", "classes", "levels", "taught_on")
_LOADING = threading.Lock()
_loaded: dict[str, "TaughtModel"] = {}


class Segmentation(NamedTuple):
    mask: Array
    """uint8 (rows, cols) of class ids: 0 background, 1 leaf, lesions upward. Never ignore."""
    uncertainty: Array
    """uint8 (rows, cols): the chance, in 255ths, that the model gives to being wrong."""


@dataclass(frozen=True)
class Segmenter:
    """It pickles without its weights, which each process loads once."""

    path: Path
    identity: str
    """A checksum of the weights and of all else that decides its masks. Moving it changes none."""
    instrument: str
    channels: tuple[str, ...]
    classes: tuple[str, ...]
    """Names by id, starting with `background`."""
    taught_on: tuple[SplitRow, ...] = field(repr=False)
    """The rows of splits.parquet of the leaves that taught it. Their splits are train or val."""

    def segment(self, image: Array) -> Segmentation:
        """Mask a whole upright frame of (rows, cols, channels). Each call uses one core.

        Threads may call it at once. `image` is what `Scene.image` gives, as it was in teaching.
        """
        if image.ndim != 3 or image.shape[2] != len(self.channels) or not image.size:
            raise BadFile(
                f"has the shape {image.shape}, but the model {self.path} was taught on rows, "
                f"columns and the channels {', '.join(self.channels)}"
            )
        with _LOADING:
            if self.identity not in _loaded:
                require_extra("teach", "a taught model")
                from pm_ingest.baselines.taught.model import TaughtModel

                _loaded.clear()
                _loaded[self.identity] = TaughtModel.load(self.path)
            model = _loaded[self.identity]
        return Segmentation(*model.segment(image))


def load_segmenter(path: str | Path) -> Segmenter:
    """Open the folder that `teach` wrote. This is quick, and needs no PyTorch."""
    folder = Path(path).absolute()
    description = read_description(folder)
    if description["model"] != TAUGHT:
        reason = f"is the baseline {description['model']}. Give a model made by `pm-ingest teach`"
        raise BadFile(reason, str(path))
    with explaining_damage(folder):
        checksums = [checksum_of_file(folder / name) for name in (WEIGHTS, BACKBONE_WEIGHTS)]
        if checksums != [description["weights_checksum"], description["backbone_checksum"]]:
            raise BadFile("its weights are damaged. Copy the model again", str(path))
        return Segmenter(
            folder,
            checksum_of_values(checksums, [description[key] for key in _IDENTIFYING]),
            description["reading"]["instrument"],
            tuple(description["channels"]),
            tuple(description["classes"]),
            tuple(SplitRow(**row) for row in description["taught_on"]),
        )
