"""A taught model, whole: it holds its backbone, so that it predicts with no network."""

import dataclasses
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors.torch import load_file

from pm_ingest.baselines.hardware import device_named, on_one_thread
from pm_ingest.baselines.model_folder import (
    BACKBONE_WEIGHTS,
    WEIGHTS,
    read_description,
    write_model,
)
from pm_ingest.baselines.taught.backbone import Backbone, load_backbone
from pm_ingest.baselines.taught.head import Head
from pm_ingest.baselines.taught.scene import Levels, overview_of, picture_of, surroundings_of
from pm_ingest.imaging.arrays import Array
from pm_ingest.store.checksums import checksum_of_file


@dataclass(frozen=True)
class TaughtModel:
    backbone: Backbone
    head: Head
    levels: Levels

    @on_one_thread()
    def segment(self, image: Array) -> tuple[Array, Array]:
        overview = overview_of(image, self.levels)
        patches = self.backbone(picture_of(overview))
        return self.head.segment(image, self.levels, surroundings_of(overview), patches)

    def save(self, folder: Path, description: dict[str, Any]) -> None:
        # In the hub's layout, which later releases of transformers will still read.
        self.backbone.model.save_pretrained(folder / BACKBONE_WEIGHTS.parent)
        # It comes out readable by its owner alone, and labs share their models.
        shutil.copymode(
            (folder / BACKBONE_WEIGHTS).with_name("config.json"), folder / BACKBONE_WEIGHTS
        )
        own = {
            "levels": dataclasses.asdict(self.levels),
            "backbone_checksum": checksum_of_file(folder / BACKBONE_WEIGHTS),
        }
        arrays = {name: values.cpu().numpy() for name, values in self.head.state_dict().items()}
        write_model(folder, arrays, description | own)

    @classmethod
    @on_one_thread()
    def load(cls, folder: Path) -> "TaughtModel":
        """On a GPU, if there is one."""
        description, device = read_description(folder), device_named("auto")
        backbone = load_backbone(folder / BACKBONE_WEIGHTS.parent, device)
        head = Head(backbone.width, len(description["channels"]), len(description["classes"]))
        head.load_state_dict(load_file(folder / WEIGHTS))
        return cls(backbone, head.to(device).eval(), Levels(**description["levels"]))
