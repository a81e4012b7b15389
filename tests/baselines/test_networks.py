import math

import numpy as np
import pytest
import torch
from torch import nn

from pm_ingest.baselines.network import ARCHITECTURES, Network
from pm_ingest.baselines.networks.lcrnet import lcrnet
from pm_ingest.baselines.networks.rse_swin_unet import dice_bce_loss
from pm_ingest.baselines.networks.swin import WindowAttention
from pm_ingest.baselines.preparation import Preparation


def test_lcrnet_has_the_size_that_its_paper_gives():
    network = lcrnet(3, 3)
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(12.11e6, rel=0.02)
    assert network.conv1(torch.zeros(1, 3, 180, 180)).shape == (1, 64, 90, 90)


@pytest.mark.parametrize("model", ARCHITECTURES)
def test_one_odd_tile_of_five_channels_trains_every_weight(model):
    network = ARCHITECTURES[model](5, 4)
    logits = network(torch.randn(1, 5, 19, 45))
    assert logits.shape == ((1, 4, 19, 45) if model == "rse-swin-unet" else (1, 4))
    logits.square().mean().backward()
    assert all(p.grad is not None and p.grad.isfinite().all() for p in network.parameters())


@pytest.mark.parametrize("shifted", [False, True])
@pytest.mark.parametrize("shape", [(16, 16), (11, 21), (3, 14), (2, 2)])
def test_window_attention_is_pytorchs_full_attention_confined_to_windows(shape, shifted):
    ours, full = WindowAttention(64, shifted), nn.MultiheadAttention(64, 2, batch_first=True)
    nn.init.normal_(ours.offset_bias)
    full.in_proj_weight, full.in_proj_bias = ours.qkv.weight, ours.qkv.bias
    full.out_proj = ours.project
    places = torch.cartesian_prod(*map(torch.arange, shape))
    windows = (places + torch.tensor([4 * (shifted and side > 8) for side in shape])) // 8
    down, across = ((places[:, None] - places).clamp(-7, 7) + 7).unbind(2)
    apart = (windows[:, None] != windows).any(dim=2)
    bias = ours.offset_bias[:, down, across].masked_fill(apart, -math.inf)
    tokens = torch.randn(2, *shape, 64)
    expected, _ = full(*[tokens.flatten(1, 2)] * 3, attn_mask=bias.repeat(2, 1, 1))
    torch.testing.assert_close(ours(tokens).flatten(1, 2), expected, atol=1e-4, rtol=0)


def test_loss_is_four_tenths_dice_and_six_tenths_bce():
    # Every chance is 1/2, so BCE is ln 2, and each class's Dice is 1/2 but for the smoothing.
    masks = (torch.arange(10_000) % 2).view(1, 100, 100)
    loss = dice_bce_loss(torch.zeros(1, 2, 100, 100), masks)
    assert loss.item() == pytest.approx(0.4 * 0.5 + 0.6 * math.log(2), abs=1e-3)


def test_ignored_pixels_do_not_touch_the_loss():
    logits, masks = torch.randn(2, 3, 4, 6, requires_grad=True), torch.randint(3, (2, 4, 6))
    masks[..., 4:] = 255
    loss = dice_bce_loss(logits, masks)
    loss.backward()
    torch.testing.assert_close(loss, dice_bce_loss(logits[..., :4], masks[..., :4]))
    assert not logits.grad[..., 4:].any()
    assert dice_bce_loss(logits, torch.full_like(masks, 255)) == 0


def test_grad_cam_points_at_the_evidence_for_the_label_asked(small_networks):
    module = ARCHITECTURES["lcrnet"](2, 2).eval()
    with torch.no_grad():  # label 0 looks for channel 0, and label 1 for channel 1
        for weights in (*module.body[0].parameters(), *module.fc.parameters()):
            weights.zero_()
        module.body[0].weight[[0, 1], [0, 1]] = module.fc.weight[[0, 1], [0, 1]] = 1
    image = np.zeros((40, 60, 2), np.float32)
    image[4:14, 44:54, 0] = image[26:36, 6:16, 1] = 1
    network = Network(module, Preparation([0, 0], [1, 1], [64, 64]))
    for label in (0, 1):
        heat = network.grad_cam(image, label)
        assert image[..., label][heat > 0.9].mean() > 0.9
        assert heat[image[..., 1 - label] > 0].max() == 0


def test_small_tiles_are_padded_with_ignore():
    preparation = Preparation([1.0], [2.0], [2, 3])
    assert preparation.masks([np.ones((1, 2), np.uint8)]).tolist() == [[[1, 1, 255], [255] * 3]]
    images = preparation.images([np.full((1, 2, 1), 5, np.uint8)])
    assert images.tolist() == [[[[2, 2, -0.5], [-0.5] * 3]]]
