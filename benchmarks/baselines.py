"""Print the figures of docs/baselines.md, from simulated data.

Usage: python benchmarks/baselines.py FOLDER [PART ...] [--epochs N]

FOLDER keeps the datasets and the runs, with their pictures. A PART is a model's name, `inflation`,
`cost` or `imagenet`; by default, all of them. se-resnet34 and `imagenet` download 87 MB once.
"""

import argparse
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from skimage import data
from skimage.transform import resize
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import accuracy_score, f1_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import pm_ingest
from pm_ingest.baselines.imagenet import HUB_FILE, HUB_MODEL
from pm_ingest.baselines.network import ARCHITECTURES, Network
from pm_ingest.baselines.networks.resnet import ResNet
from pm_ingest.baselines.networks.se_resnet import se_resnet34, transfer
from pm_ingest.baselines.preparation import Preparation
from pm_ingest.baselines.run import run_baseline
from pm_ingest.baselines.settings import MODELS
from pm_ingest.imaging.arrays import BACKGROUND, IGNORE, Array
from pm_ingest.instruments.fluorcam.simulator import write_fluorcam_trial, write_sheet
from pm_ingest.instruments.labelme.simulator import write_annotated_photos
from pm_ingest.instruments.photos.simulator import write_graded_photos
from pm_ingest.instruments.polar.simulator import write_polar_frames

RUNS: list[tuple[str, str, dict[str, Any]]] = [
    ("lcrnet", "fluorcam", {"epochs": 15}),
    ("se-resnet34", "photos", {"epochs": 40}),
    ("se-resnet34", "photos", {"epochs": 40, "pretrained": False}),
    ("rse-swin-unet", "labelme", {"epochs": 10}),
    ("rse-swin-unet", "labelme", {"epochs": 10, "learning_rate": 0.001}),
    ("mvo-rf", "polar", {}),
]
USUAL_TILES = {"lcrnet": (180, 180), "se-resnet34": (256, 1024), "rse-swin-unet": (512, 512)}
PIXELS_PER_TILE = 40


def simulated_dataset(folder: Path, instrument: str) -> Path:
    source, out = folder / "sources" / instrument, folder / instrument
    if out.exists():
        return out
    options: dict[str, Any] = {"tile": 64, "split": "6:2:2"}
    if instrument == "fluorcam":
        options["sheet"] = source.with_suffix(".xlsx")
        write_sheet(options["sheet"], write_fluorcam_trial(source, 94, (384, 512), tables=False))
    elif instrument == "photos":
        write_graded_photos(source, 90, (192, 256))
        options["tile"] = "32x128"
    elif instrument == "labelme":
        write_annotated_photos(source, 30, (192, 256))
    else:
        write_polar_frames(source, 40, (256, 320))
    pm_ingest.ingest(instrument, source, out=out, **options)
    return out


def report_run(dataset: Path, model: str, options: dict[str, Any]) -> None:
    start = time.process_time()
    result = run_baseline(dataset, model, **options)
    keys = ("majority_accuracy", "accuracy", "kappa", "f1", "miou", "epoch", "trees", "depth")
    figures = {key: result[key] for key in keys if key in result} | {
        "leaves": result["per_leaf"]["count"],
        "accuracy per leaf": result["per_leaf"]["accuracy"],
        **{f"IoU of {name}": iou for name, iou in result.get("iou", {}).items()},
        "CPU seconds": time.process_time() - start,
    }
    print(model, options, ", ".join(f"{key} {value:.3g}" for key, value in figures.items()))


def tiles_by_fold(dataset: Path) -> Iterable[tuple[int, dict[str, Any]]]:
    for fold in range(pm_ingest.open_dataset(dataset, "all").manifest["recipe"]["folds"]):
        for tile in pm_ingest.open_dataset(dataset, "val", fold=fold):
            yield fold, tile


def compare_splits(title: str, rows: list[tuple[Array, int, int]]) -> None:
    """Cross-validate one forest on (features, class, fold) rows: by leaf, then at random.

    Both ways score every row once, with folds of the same sizes. Only the leak differs.
    """
    features, truth, by_leaf = map(np.array, zip(*rows, strict=True))
    at_random = np.random.default_rng(0).permutation(by_leaf)
    print(f"{title}: {len(rows)} rows, majority {np.bincount(truth).max() / len(truth):.3f}")
    for name, folds in (("by leaf", by_leaf), ("at random", at_random)):
        forest = RandomForestClassifier(50, random_state=0)
        predicted = cross_val_predict(forest, features, truth, cv=PredefinedSplit(folds))
        f1 = f1_score(truth, predicted, average="macro")
        print(f"  {name}: accuracy {accuracy_score(truth, predicted):.3f}, F1 {f1:.3f}")


def report_inflation(folder: Path) -> None:
    random = np.random.default_rng(0)
    tiles, leaf_pixels, polar_pixels = [], [], []
    for fold, tile in tiles_by_fold(simulated_dataset(folder, "fluorcam")):
        leaf = tile["image"][~np.isin(tile["mask"], (BACKGROUND, IGNORE))]
        tiles.append((np.percentile(leaf, (10, 50, 90), axis=0).ravel(), tile["label"], fold))
        drawn = random.choice(leaf, PIXELS_PER_TILE, replace=False)
        leaf_pixels += [(pixel, tile["label"], fold) for pixel in drawn]
    for fold, tile in tiles_by_fold(simulated_dataset(folder, "polar")):
        known = np.argwhere(tile["mask"] != IGNORE)
        drawn = random.choice(known, PIXELS_PER_TILE, replace=False)
        polar_pixels += [(tile["image"][r, c], tile["mask"][r, c], fold) for r, c in drawn]
    compare_splits("Severity from fluorescence tiles", tiles)
    compare_splits("Severity from fluorescence pixels", leaf_pixels)
    compare_splits("Mask class from polarization pixels", polar_pixels)


def report_cost(model: str) -> None:
    """Time one tile's pass forward and back, and count the bytes kept between the two."""
    rows, cols = USUAL_TILES[model]
    network = ARCHITECTURES[model](3, 3)
    images = torch.randn(2, rows, cols, 3).permute(0, 3, 1, 2)
    kept: dict[int, int] = {}

    def count(tensor: torch.Tensor) -> torch.Tensor:
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
        network(images).mean().backward()
    start = time.process_time()
    network(images).mean().backward()
    seconds = (time.process_time() - start) / len(images)
    parameters = sum(weights.numel() for weights in network.parameters())
    per_pixel = (sum(kept.values()) - 4 * parameters) / (len(images) * rows * cols)
    print(
        f"{model}: {parameters:,} parameters, {seconds:.2f} s for a tile of {rows} x {cols}, "
        f"{per_pixel:.0f} bytes a pixel"
    )


def report_imagenet() -> None:
    """With ImageNet's own last layer, the altered network should see what ResNet34 sees."""
    weights = load_file(hf_hub_download(HUB_MODEL, HUB_FILE))
    conv1 = torch.nn.Conv2d(3, 64, 7, 2, 3, bias=False)
    plain, altered = ResNet(conv1, (3, 4, 6, 3), torch.nn.Identity, 1000), se_resnet34(3, 1000)
    plain.load_state_dict(weights)
    transfer(weights, altered, rgb=True)
    altered.fc = plain.fc
    preparation = Preparation((0.485, 0.456, 0.406), (0.229, 0.224, 0.225), (1, 1))
    for name, photo in (("cat", data.chelsea()), ("espresso", data.coffee())):
        # The altered network has half the stride, so it gets the photo at half the size.
        for kind, module, shape in (("plain", plain, (224, 336)), ("altered", altered, (112, 168))):
            image = resize(photo, shape).astype(np.float32)
            chances = Network(module.eval(), preparation).predict(image)
            print(f"{name}, {kind}: ImageNet classes {chances.argsort()[:-4:-1]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=[*MODELS, "inflation", "cost", "imagenet"])
    parser.add_argument("--epochs", type=int, help="in place of each network's short run")
    arguments = parser.parse_args()
    for model, instrument, options in RUNS:
        if model in arguments.parts:
            longer = {"epochs": arguments.epochs} if arguments.epochs and options else {}
            report_run(simulated_dataset(arguments.folder, instrument), model, options | longer)
    if "inflation" in arguments.parts:
        report_inflation(arguments.folder)
    for model in USUAL_TILES if "cost" in arguments.parts else ():
        report_cost(model)
    if "imagenet" in arguments.parts:
        report_imagenet()


if __name__ == "__main__":
    main()
