"""DINOv2, frozen: what each patch of a frame shows, judged with the whole frame in view."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import cv2
import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from transformers import Dinov2Config, Dinov2Model
from transformers.utils import logging

from pm_ingest.baselines.taught.scene import shape_with
from pm_ingest.errors import IngestError
from pm_ingest.imaging.arrays import Array

HUB_MODEL = "facebook/dinov2-small"
PATCHES = 48 * 24
_LAYERS = (3, 6)  # later layers know more of things and less of lesions, and double the work
_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Backbone:
    model: Dinov2Model

    @property
    def width(self) -> int:
        return int(self.model.config.hidden_size) * len(_LAYERS)

    @torch.no_grad()
    def __call__(self, picture: Array, patches: int = PATCHES) -> Tensor:
        """From float32 RGB of 0 to 1, to (rows, cols, width) features of about `patches` cells."""
        rows, cols = shape_with(patches, picture.shape)
        side = cast(int, self.model.config.patch_size)
        size = cols * side, rows * side
        pixels = torch.from_numpy(cv2.resize(picture, size, interpolation=cv2.INTER_AREA))
        pixels = (pixels - torch.tensor(_IMAGENET_MEAN)) / torch.tensor(_IMAGENET_STD)
        batch = pixels.permute(2, 0, 1)[None].to(self.model.device)
        layers = self.model(batch, output_hidden_states=True).hidden_states
        chosen = [layers[number][0, 1:] for number in _LAYERS]
        normalised = [nn.functional.layer_norm(layer, layer.shape[1:]) for layer in chosen]
        return torch.cat(normalised, dim=1).reshape(rows, cols, self.width)


def load_backbone(folder: Path | None, device: torch.device) -> Backbone:
    """The layers that are used, from `folder` or else from the model hub. No pickle is read."""
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    # Or it lists the layers that are left out.
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    source = str(folder.absolute()) if folder else HUB_MODEL
    try:
        keys, _ = Dinov2Config.get_config_dict(source)
        if keys.get("model_type") != "dinov2":
            raise ValueError("it has no config.json of a DINOv2 model")
        kept = {"num_hidden_layers": max(_LAYERS), "out_features": None, "out_indices": None}
        loaded: Any = Dinov2Model.from_pretrained(
            source,
            config=Dinov2Config.from_dict(keys | kept),
            use_safetensors=True,
            dtype=torch.float32,
            output_loading_info=True,
        )
        model, report = loaded
        if report["missing_keys"]:
            raise ValueError("some of its weights are missing")
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise IngestError(
            f"{source}: the backbone could not be loaded ({cause}). Give --weights a folder "
            f"with the config.json and model.safetensors of the Hugging Face model {HUB_MODEL}"
        ) from None
    return Backbone(model.to(device).eval())
