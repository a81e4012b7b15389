"""A network together with the preparation of its input."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import nn

from pm_ingest.baselines.networks.lcrnet import lcrnet
from pm_ingest.baselines.networks.resnet import ResNet
from pm_ingest.baselines.networks.rse_swin_unet import RseSwinUnet
from pm_ingest.baselines.networks.se_resnet import se_resnet34
from pm_ingest.baselines.preparation import Preparation
from pm_ingest.imaging.arrays import Array

ARCHITECTURES: dict[str, Callable[[int, int], nn.Module]] = {
    "lcrnet": lcrnet,
    "se-resnet34": se_resnet34,
    "rse-swin-unet": RseSwinUnet,
}
"""Each takes the numbers of channels and of classes."""


@dataclass(frozen=True)
class Network:
    """Its methods take one (rows, cols, channels) tile, and need `module` in `eval` mode."""

    module: nn.Module
    preparation: Preparation

    @property
    def device(self) -> torch.device:
        return next(self.module.parameters()).device

    def predict(self, image: Array) -> Array:
        """Each label's probability, or each pixel's (rows, cols, classes) shares."""
        with torch.inference_mode():
            shares: Array = self.module(self._input(image))[0].softmax(dim=0).cpu().numpy()
        if shares.ndim == 1:
            return shares
        return shares.transpose(1, 2, 0)[: image.shape[0], : image.shape[1]]

    def grad_cam(self, image: Array, label: int) -> Array:
        """Where a classifier sees evidence for `label`: (rows, cols), from 0 to 1."""
        assert isinstance(self.module, ResNet)
        batch = self._input(image)
        with torch.no_grad():
            features = self.module.features(batch)
        logit = self.module.classify(features.requires_grad_())[0, label]
        weights = torch.autograd.grad(logit, features)[0].mean(dim=(2, 3), keepdim=True)
        coarse = (weights * features.detach()).sum(dim=1, keepdim=True).relu()
        fine = nn.functional.interpolate(coarse, batch.shape[2:], mode="bilinear")
        heat = fine[0, 0, : image.shape[0], : image.shape[1]].cpu()
        return (heat / heat.max().clamp(min=1e-12)).numpy()

    def arrays(self) -> dict[str, Array]:
        return {name: value.cpu().numpy() for name, value in self.module.state_dict().items()}

    def _input(self, image: Array) -> torch.Tensor:
        return self.preparation.images([image]).to(self.device)
