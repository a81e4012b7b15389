import huggingface_hub
import pytest
import torch
from safetensors.torch import save_file
from torch import nn

from pm_ingest import IngestError
from pm_ingest.baselines.imagenet import start_from_imagenet
from pm_ingest.baselines.networks.resnet import ResNet
from pm_ingest.baselines.networks.se_resnet import se_resnet34
from pm_ingest.baselines.run import run_baseline


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """A ResNet34 with random weights, and its file."""
    conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
    network = ResNet(conv1, (3, 4, 6, 3), nn.Identity, 1000).eval()
    for name, weights in network.named_parameters():
        if name.endswith("bn2.bias"):
            nn.init.normal_(weights, std=0.1)
    path = tmp_path_factory.mktemp("hub") / "model.safetensors"
    save_file(network.state_dict(), path)
    return network, path


def test_the_stand_in_has_the_published_size_of_resnet34(plain):
    assert sum(weights.numel() for weights in plain[0].parameters()) == 21_797_672


def test_new_gates_leave_the_pretrained_layers_as_they_were(plain):
    original, path = plain
    network = se_resnet34(3, 6).eval()
    start_from_imagenet(network, path, rgb=True)
    maps = torch.rand(1, 64, 8, 8)
    ours, theirs = (
        nn.Sequential(n.bn1, n.layer1, n.layer2, n.layer3, n.layer4) for n in (network, original)
    )
    torch.testing.assert_close(ours(maps), theirs(maps), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("colour", [[0.2, 0.5, 0.9], [0.4], [0.4] * 5])
def test_the_small_first_kernel_answers_an_even_colour_as_the_large_one_did(plain, colour):
    original, path = plain
    rgb = len(colour) == 3
    network = se_resnet34(len(colour), 6)
    start_from_imagenet(network, path, rgb=rgb)
    image = torch.tensor(colour).view(1, -1, 1, 1).expand(-1, -1, 9, 9)
    expected = original.conv1(image if rgb else image[:, [0, 0, 0]])[..., 2, 2]
    assert network.conv1.weight.shape[2:] == (3, 3)
    torch.testing.assert_close(network.conv1(image)[..., 4, 4], expected, atol=1e-4, rtol=0)


def test_a_run_starts_from_the_hub_by_default(plain, ingest_trial, monkeypatch, no_pictures):
    files = {("timm/resnet34.a1_in1k", "model.safetensors"): plain[1]}
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *name: files[name])
    dataset = ingest_trial(tile="16x32", min_foreground=0.3, split="1:1")
    result = run_baseline(dataset, "se-resnet34", epochs=1)
    assert result["imagenet"]["source"] == "timm/resnet34.a1_in1k"


def test_without_the_hub_the_other_ways_are_named_and_no_folder_is_left(labelled, out):
    with pytest.raises(IngestError, match=r"no route to the hub.*--weights.*--no-pretrained"):
        run_baseline(labelled, "se-resnet34", out=out)
    assert not out.exists()


def test_pickles_and_other_networks_are_refused(tmp_path):
    weights, network = {"conv1.weight": torch.zeros(64, 3, 7, 7)}, se_resnet34(3, 2)
    torch.save(weights, tmp_path / "resnet34.pth")
    save_file(weights, tmp_path / "other.safetensors")
    with pytest.raises(IngestError, match=r"resnet34\.pth: not a whole safetensors file"):
        start_from_imagenet(network, tmp_path / "resnet34.pth", rgb=True)
    with pytest.raises(IngestError, match=r"other\.safetensors: not a ResNet34: it has no bn1"):
        start_from_imagenet(network, tmp_path / "other.safetensors", rgb=True)
