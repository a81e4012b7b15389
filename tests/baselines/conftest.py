"""PyTorch is imported only within fixtures, since this file is loaded without it too."""

import functools

import pytest
from baselines.drawn_scenes import write_scenes

import pm_ingest
from pm_ingest.instruments.fluorcam.simulator import write_fluorcam_trial, write_sheet
from pm_ingest.instruments.labelme.simulator import write_annotated_photos
from pm_ingest.instruments.polar.simulator import write_polar_frames


@pytest.fixture(autouse=True)
def one_thread_and_no_hub(monkeypatch):
    import huggingface_hub
    import torch

    def unreachable(*arguments):
        raise ConnectionError("no route to the hub")

    torch.set_num_threads(1)  # xdist already uses every core
    torch.manual_seed(0)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)


@pytest.fixture
def small_networks(monkeypatch):
    """Networks that train in a moment, for the tests of all that surrounds them."""
    from torch import nn

    from pm_ingest.baselines.network import ARCHITECTURES
    from pm_ingest.baselines.networks.resnet import ResNet

    class SmallClassifier(ResNet):
        def __init__(self, channels, classes):
            nn.Module.__init__(self)
            self.body = nn.Sequential(nn.Conv2d(channels, 8, 3, 2), nn.BatchNorm2d(8), nn.ReLU())
            self.fc = nn.Linear(8, classes)

        def features(self, images):
            return self.body(images)

    monkeypatch.setitem(ARCHITECTURES, "lcrnet", SmallClassifier)
    monkeypatch.setitem(ARCHITECTURES, "rse-swin-unet", lambda n, k: nn.Conv2d(n, k, 1))


@pytest.fixture
def no_pictures(monkeypatch):
    for name in ("draw_confusion", "draw_grad_cam", "draw_masks"):
        monkeypatch.setattr(f"pm_ingest.baselines.run.{name}", lambda *arguments: None)


@pytest.fixture(scope="session")
def ingest_trial(tmp_path_factory):
    """Makes datasets of 30 fluorescing leaves, of which the last three have no score."""
    folder = tmp_path_factory.mktemp("trial")
    leaves = write_fluorcam_trial(folder / "export", 30, (96, 128), tables=False)
    write_sheet(folder / "sheet.xlsx", leaves[:-3])

    def ingest(**options):
        out = tmp_path_factory.mktemp("fluorcam")
        usual = {"sheet": folder / "sheet.xlsx", "tile": 32, "split": "2:1:1", "folds": 3}
        pm_ingest.ingest("fluorcam", folder / "export", out=out, **usual | options)
        return out

    return ingest


@pytest.fixture(scope="session")
def labelled(ingest_trial):
    return ingest_trial()


@pytest.fixture(scope="session")
def annotated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelme")
    write_annotated_photos(folder / "photos", 12, (96, 128))
    pm_ingest.ingest("labelme", folder / "photos", out=folder / "dataset", tile=40, split="2:1:1")
    return folder / "dataset"


@pytest.fixture(scope="session")
def polarized(tmp_path_factory):
    folder = tmp_path_factory.mktemp("polar")
    write_polar_frames(folder / "frames", 12, (160, 192))
    options = {"tile": "32x64", "split": "2:1:1", "folds": 3}
    pm_ingest.ingest("polar", folder / "frames", out=folder / "dataset", **options)
    return folder / "dataset"


@pytest.fixture(scope="session")
def small_backbone(tmp_path_factory):
    """A DINOv2 of random weights, in the hub's layout. The head then goes by the pixels."""
    import torch
    from transformers import Dinov2Config, Dinov2Model

    folder = tmp_path_factory.mktemp("backbone")
    torch.manual_seed(0)
    config = Dinov2Config(
        hidden_size=8, num_attention_heads=1, num_hidden_layers=7, patch_size=2, image_size=16
    )
    Dinov2Model(config).save_pretrained(folder)
    return folder


@pytest.fixture
def quick_teach(small_backbone):
    from pm_ingest.modelling.teach import teach

    return functools.partial(teach, weights=small_backbone, steps=80, folds=0)


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drawn")
    write_scenes(folder / "photos", 6)
    options = {"tile": 32, "split": "2:0:1", "duplicates": "off"}
    pm_ingest.ingest("labelme", folder / "photos", out=folder / "dataset", **options)
    return folder / "dataset"
