"""RSE-Swin Unet and its loss, from the segmentation paper."""

import torch
from torch import Tensor, nn

from pm_ingest.baselines.networks.resnet import ResidualBlock, SqueezeExcitation
from pm_ingest.baselines.networks.swin import (
    ChannelsFirst,
    patch_expanding,
    patch_merging,
    swin_pair,
)
from pm_ingest.imaging.arrays import IGNORE

_PATCH, _WIDTHS = 4, (96, 192, 384)
_STRIDE = _PATCH * 2 ** len(_WIDTHS)
_DICE_SHARE, _BCE_SHARE = 0.4, 0.6


class RseSwinUnet(nn.Module):
    """From (batch, channels, rows, cols) of any size to (batch, classes, rows, cols) logits."""

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        first, deepest = _WIDTHS[0], 2 * _WIDTHS[-1]
        self.embed = nn.Sequential(
            ChannelsFirst(nn.Conv2d(channels, first, _PATCH, _PATCH)), nn.LayerNorm(first)
        )
        self.encoders = nn.ModuleList(map(swin_pair, _WIDTHS))
        self.merges = nn.ModuleList(map(patch_merging, _WIDTHS))
        self.skips = nn.ModuleList(ChannelsFirst(SqueezeExcitation(width)) for width in _WIDTHS)
        self.bottleneck = ChannelsFirst(*(ResidualBlock(deepest, deepest) for _ in range(3)))
        self.expands = nn.ModuleList(patch_expanding(2 * width, width, 2) for width in _WIDTHS)
        self.decoders = nn.ModuleList(map(swin_pair, _WIDTHS))
        self.head = nn.Sequential(
            nn.LayerNorm(first), patch_expanding(first, first, _PATCH), nn.Linear(first, classes)
        )

    def forward(self, images: Tensor) -> Tensor:
        rows, cols = images.shape[2:]
        padded = nn.functional.pad(images, (0, -cols % _STRIDE, 0, -rows % _STRIDE))
        tokens, skipped = self.embed(padded.permute(0, 2, 3, 1)), []
        for encode, skip, merge in zip(self.encoders, self.skips, self.merges, strict=True):
            tokens = encode(tokens)
            skipped.append(skip(tokens))
            tokens = merge(tokens)
        tokens = self.bottleneck(tokens)
        for level in reversed(range(len(_WIDTHS))):
            tokens = self.decoders[level](self.expands[level](tokens) + skipped[level])
        logits: Tensor = self.head(tokens).permute(0, 3, 1, 2)
        return logits[..., :rows, :cols]


def dice_bce_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """0.4 Dice + 0.6 BCE of each class against the rest, over the pixels that are not ignored."""
    known = masks != IGNORE
    scores = logits.movedim(1, -1)[known]
    truth = (masks[known][:, None] == torch.arange(scores.shape[1], device=masks.device)).float()
    bce = nn.functional.binary_cross_entropy_with_logits(scores, truth, reduction="sum")
    chances = scores.sigmoid()
    # The ones keep a class that the batch lacks from dividing by zero.
    dice = (2 * (chances * truth).sum(dim=0) + 1) / (chances.sum(dim=0) + truth.sum(dim=0) + 1)
    loss: Tensor = _DICE_SHARE * (1 - dice.mean()) + _BCE_SHARE * bce / max(truth.numel(), 1)
    return loss
