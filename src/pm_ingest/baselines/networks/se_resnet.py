"""QY-SE-MResNet34, from section 2.2 of the severity grading paper."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from pm_ingest.baselines.networks.resnet import WIDTHS, ResNet, SqueezeExcitation


def se_resnet34(channels: int, classes: int) -> ResNet:
    conv1 = nn.Conv2d(channels, WIDTHS[0], 3, stride=1, padding=1, bias=False)
    return ResNet(conv1, (3, 4, 6, 3), SqueezeExcitation, classes)


def transfer(imagenet: Mapping[str, Tensor], network: ResNet, *, rgb: bool) -> None:
    """Start `network` from a plain ResNet34. Raises ValueError if the weights are another's."""
    start = network.state_dict()
    for name, own in start.items():
        if name.startswith("fc.") or ".attention." in name or name.endswith("num_batches_tracked"):
            continue
        shape = (WIDTHS[0], 3, 7, 7) if name == "conv1.weight" else tuple(own.shape)
        if name not in imagenet or tuple(imagenet[name].shape) != shape:
            raise ValueError(f"it has no {name} of shape {shape}")
        start[name] = imagenet[name].float()
        if name.endswith(("bn2.weight", "bn2.bias")):
            start[name] = 2 * start[name]  # makes up for the new gates, which start at 1/2
    start["conv1.weight"] = _shrunk(start["conv1.weight"], network.conv1.in_channels, rgb)
    network.load_state_dict(start)


def _shrunk(kernels: Tensor, channels: int, rgb: bool) -> Tensor:
    """Sum 7 x 7 kernels into 3 x 3, which suits the halved stride and keeps each kernel's total."""
    bins = torch.eye(7).repeat_interleave(3, dim=0).reshape(3, 7, 7).sum(dim=1) / 3
    small = bins @ kernels @ bins.T
    # Physical channels are not colours, so each gets an equal part of the response to grey.
    return small if rgb else small.sum(dim=1, keepdim=True).expand(-1, channels, -1, -1) / channels
