"""The training loop that the three networks share."""

import copy
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pm_ingest.baselines.examples import Examples, Trial
from pm_ingest.baselines.hardware import check_memory, device_named, tiles_at_once
from pm_ingest.baselines.imagenet import start_from_imagenet
from pm_ingest.baselines.network import ARCHITECTURES, Network
from pm_ingest.baselines.networks.resnet import ResNet
from pm_ingest.baselines.networks.rse_swin_unet import dice_bce_loss
from pm_ingest.baselines.preparation import preparation_for
from pm_ingest.baselines.progress import Progress
from pm_ingest.baselines.scoring import outcomes_of, summarise
from pm_ingest.baselines.settings import Settings
from pm_ingest.errors import IngestError
from pm_ingest.imaging.arrays import Array

_WARM_UP, _FINAL_RATE = 0.05, 0.01  # shares of the steps, and of the learning rate
_TILES_FOR_BATCH_NORM = 128

Loss = Callable[[Tensor, Sequence[dict[str, Any]]], Tensor]
"""From logits and their tiles to the mean loss."""


def train_network(
    trial: Trial, settings: Settings, progress: Progress
) -> tuple[Network, dict[str, Any]]:
    """Return the network at its chosen epoch, and the record of its training."""
    train, val = trial.train, trial.chosen_on
    network, record = _new_network(train, settings)
    learner = _Learner(network, train, settings)
    history: list[dict[str, Any]] = []
    best_f1, best_state, record["epoch"] = -1.0, None, settings.epochs
    for epoch in range(1, settings.epochs + 1):
        title = f"epoch {epoch}/{settings.epochs}"
        batches = learner.shuffled_batches(epoch)
        loss = float(np.mean([learner.step(batch) for batch in progress.bar(batches, title)]))
        history.append({"epoch": epoch, "loss": loss})
        line = f"{title}: loss {loss:.4f}"
        if val or epoch == settings.epochs:
            learner.settle_batch_norm(batches)
        if val:
            f1 = summarise(outcomes_of(network.predict, val), val.classes, val.target)["f1"]
            history[-1]["val_f1"] = f1
            line += f", val F1 {f1:.3f}"
            if f1 >= best_f1:
                best_f1, best_state = f1, copy.deepcopy(network.module.state_dict())
                record["epoch"] = epoch
        progress.say(line)
    if best_state:
        network.module.load_state_dict(best_state)
    network.module.zero_grad()
    return network, record | {"history": history}


def rate_share(step: int, steps: int) -> float:
    """The share of the learning rate at `step`: a short rise, then half a cosine down."""
    rising = math.ceil(_WARM_UP * steps)
    if step < rising:
        return (step + 1) / rising
    fallen = (step + 1 - rising) / max(steps - rising, 1)
    return _FINAL_RATE + (1 - _FINAL_RATE) * (1 + math.cos(math.pi * fallen)) / 2


def _new_network(train: Examples, settings: Settings) -> tuple[Network, dict[str, Any]]:
    device, channels = device_named(settings.device), train.dataset.channels
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed)
        module = ARCHITECTURES[settings.model](len(channels), len(train.classes))
    record: dict[str, Any] = {"device": device.type}
    if settings.pretrained:
        assert isinstance(module, ResNet)
        rgb = train.dataset.is_rgb
        record["imagenet"] = start_from_imagenet(module, settings.weights, rgb=rgb)
    return Network(module.to(device), preparation_for(train)), record


class _Learner:
    """Changes a network's weights, and sees no tiles but those of train."""

    def __init__(self, network: Network, train: Examples, settings: Settings) -> None:
        self._network, self._train, self._settings = network, train, settings
        self._random = np.random.default_rng(settings.seed)
        self._batch_count = math.ceil(len(train) / settings.batch_size)
        shape = network.preparation.padded_to
        self._at_once = min(tiles_at_once(shape), settings.batch_size, len(train))
        if network.device.type != "cuda":
            check_memory(train.dataset.path, settings.model, shape, self._at_once)
        self._loss = _loss_for(network, train, balanced=settings.model == "se-resnet34")
        self._optimiser = torch.optim.Adam(
            network.module.parameters(), settings.learning_rate, fused=network.device.type != "mps"
        )
        self._steps_done = 0

    def shuffled_batches(self, epoch: int) -> list[Array]:
        """Batches of equal size, because a last one of a tile or two would jolt the weights."""
        self._train.dataset.set_epoch(epoch)
        return np.array_split(self._random.permutation(len(self._train)), self._batch_count)

    def step(self, batch: Array) -> float:
        share = rate_share(self._steps_done, self._batch_count * self._settings.epochs)
        self._optimiser.param_groups[0]["lr"] = share * self._settings.learning_rate
        self._network.module.train().zero_grad()
        total = 0.0
        for part in self._parts(batch):
            tiles, images = self._read(part)
            loss = self._loss(self._network.module(images), tiles) * len(part) / len(batch)
            torch.autograd.backward(loss)
            total += loss.item()
        if not math.isfinite(total):
            raise IngestError(
                f"{self._train.dataset.path}: training diverged (the loss is {total}). Give a "
                f"--learning-rate below {self._settings.learning_rate:g}"
            )
        self._optimiser.step()
        self._steps_done += 1
        return total

    def settle_batch_norm(self, batches: Sequence[Array]) -> None:
        """Measure batch norm's statistics anew: with few steps to an epoch, they lag far behind."""
        parts = [part for batch in batches for part in self._parts(batch)]
        enough = parts[: math.ceil(_TILES_FOR_BATCH_NORM / self._at_once)]
        images = (self._read(part)[1] for part in enough)
        torch.optim.swa_utils.update_bn(images, self._network.module.eval())

    def _parts(self, batch: Array) -> list[Array]:
        return np.array_split(batch, math.ceil(len(batch) / self._at_once))

    def _read(self, positions: Array) -> tuple[list[dict[str, Any]], Tensor]:
        tiles = [self._train[position] for position in positions]
        images = self._network.preparation.images([tile["image"] for tile in tiles])
        return tiles, images.to(self._network.device)


def _loss_for(network: Network, train: Examples, *, balanced: bool) -> Loss:
    weights = torch.from_numpy(train.dataset.class_weights()).to(network.device)

    def of_masks(logits: Tensor, tiles: Sequence[dict[str, Any]]) -> Tensor:
        masks = network.preparation.masks([tile["mask"] for tile in tiles])
        return dice_bce_loss(logits, masks.to(logits.device))

    def of_labels(logits: Tensor, tiles: Sequence[dict[str, Any]]) -> Tensor:
        labels = torch.tensor([tile["label"] for tile in tiles], device=logits.device)
        return torch.nn.functional.cross_entropy(
            logits, labels, weights if balanced else None, reduction="none"
        ).mean()

    return of_masks if train.target == "masks" else of_labels
