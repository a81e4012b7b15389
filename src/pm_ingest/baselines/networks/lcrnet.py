"""LCRNet, from section 3 of the fluorescence paper."""

import torch
from torch import Tensor, nn

from pm_ingest.baselines.networks.resnet import WIDTHS, ResNet

_DILATIONS = (1, 2, 3)


def lcrnet(channels: int, classes: int) -> ResNet:
    def attention(width: int) -> nn.Module:
        return nn.Sequential(SelectiveFusion(width), CoordinateAttention(width))

    conv1 = nn.Conv2d(channels, WIDTHS[0], 7, stride=2, padding=3, bias=False)
    return ResNet(conv1, (2, 2, 2, 2), attention, classes)


class SelectiveFusion(nn.Module):
    """LSAF: each channel is a blend of three receptive fields, in shares that the content sets."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            _normalised(nn.Conv2d(width, width, 3, 1, step, step, groups=width, bias=False))
            for step in _DILATIONS
        )
        self.weigh = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            nn.Conv2d(width, _narrowed(width), 1),
            nn.ReLU(),
            nn.Conv2d(_narrowed(width), len(_DILATIONS) * width, 1),
        )
        self.project = _normalised(nn.Conv2d(width, width, 1, bias=False))

    def forward(self, features: Tensor) -> Tensor:
        shares = self.weigh(features).unflatten(1, (len(_DILATIONS), -1)).softmax(dim=1)
        blend = sum(shares[:, i] * branch(features) for i, branch in enumerate(self.branches))
        projected: Tensor = self.project(blend)
        return projected


class CoordinateAttention(nn.Module):
    """Gates each channel once by row and once by column."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.encode = _normalised(nn.Conv2d(width, _narrowed(width), 1, bias=False))
        self.row_gate = nn.Conv2d(_narrowed(width), width, 1)
        self.col_gate = nn.Conv2d(_narrowed(width), width, 1)

    def forward(self, features: Tensor) -> Tensor:
        profiles = torch.cat([features.mean(dim=3), features.mean(dim=2)], dim=2)
        rows, cols = self.encode(profiles[..., None]).split(list(features.shape[2:]), dim=2)
        gates: Tensor = self.row_gate(rows).sigmoid() * self.col_gate(cols).sigmoid().mT
        return features * gates


def _normalised(convolution: nn.Conv2d) -> nn.Sequential:
    return nn.Sequential(convolution, nn.BatchNorm2d(convolution.out_channels), nn.ReLU(True))


def _narrowed(width: int) -> int:
    return max(8, width // 32)
