"""Pictures of a run: the confusion matrix, Grad-CAM, and predicted masks."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps, font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from pm_ingest.baselines.examples import Examples
from pm_ingest.baselines.network import Network
from pm_ingest.baselines.scoring import Predict
from pm_ingest.imaging.arrays import IGNORE, Array
from pm_ingest.store.reader import Dataset

_MOST_TILES, _MOST_CHARACTERS = 12, 40
# The later ones have Chinese characters, on Windows, macOS and Linux.
_FONTS = ("DejaVu Sans", "Microsoft YaHei", "Hiragino Sans GB", "Noto Sans CJK JP")
_CLASS_COLOURS = np.vstack([[(0.1, 0.1, 0.1)], colormaps["Set2"](range(7))[:, :3]])


def draw_confusion(path: Path, confusion: Array, classes: Sequence[str], title: str) -> None:
    """Cells give counts, and are shaded by their share of the true class."""
    names, ticks = [legible(name) for name in classes], range(len(classes))
    side = min(2.5 + 0.8 * len(classes), 30) + 0.15 * max(map(len, names))  # inches
    figure = Figure((side + 1, side), layout="constrained")
    axes = figure.subplots()
    shares = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)
    shading = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(shading, label="Share of the true class", shrink=0.7)
    for row, col in np.argwhere(confusion):
        colour = "white" if shares[row, col] > 0.5 else "black"
        axes.text(col, row, f"{confusion[row, col]:,}", ha="center", va="center", color=colour)
    axes.set_xticks(ticks, names, rotation=30, ha="right", **_as_text())
    axes.set_yticks(ticks, names, **_as_text())
    axes.set(xlabel="Predicted", ylabel="True", title=title)
    figure.savefig(path, dpi=120)


def draw_grad_cam(folder: Path, network: Network, examples: Examples) -> None:
    """Write `gradcam-01.png` and onward, for tiles spread over the labels, right or wrong."""
    labels = examples.label_ids()
    present = np.unique(labels)[:_MOST_TILES]
    each = _MOST_TILES // len(present)
    chosen = [i for label in present for i in _spread(np.flatnonzero(labels == label), each)]
    for number, position in enumerate(chosen, 1):
        tile = examples[position]
        chances = network.predict(tile["image"])
        answer = int(chances.argmax())
        true, predicted = (legible(examples.classes[i]) for i in (tile["label"], answer))
        titles = f"True: {true}", f"Predicted: {predicted} ({chances[answer]:.0%})"
        figure, (_, explained) = _panels(tile, examples.dataset, titles)
        explained.imshow(
            _picture(tile["image"], examples.dataset.is_rgb).mean(axis=2),
            cmap="gray",
            vmin=0,
            vmax=1,
        )
        heat = network.grad_cam(tile["image"], answer)
        shading = explained.imshow(heat, cmap="inferno", alpha=0.55, vmin=0, vmax=1)
        figure.colorbar(shading, label="Grad-CAM", ticks=[0, 1])
        figure.savefig(folder / f"gradcam-{number:02}.png", dpi=100)


def draw_masks(folder: Path, predict: Predict, examples: Examples) -> None:
    """Write `masks-01.png` and onward: a tile, its mask and the prediction. Ignore is white."""
    colours = np.resize(_CLASS_COLOURS, (IGNORE + 1, 3))
    colours[IGNORE] = 1
    key = [Patch(color=tuple(colour)) for colour in colours[: len(examples.classes)]]
    for number, position in enumerate(_spread(np.arange(len(examples)), _MOST_TILES), 1):
        tile = examples[position]
        titles = "Tile", "True", "Predicted"
        figure, (_, true, predicted) = _panels(tile, examples.dataset, titles)
        true.imshow(colours[tile["mask"]], interpolation="nearest")
        predicted.imshow(colours[predict(tile["image"]).argmax(axis=2)], interpolation="nearest")
        legend = figure.legend(key, ["class"] * len(key), loc="outside lower center", ncols=4)
        for text, name in zip(legend.get_texts(), examples.classes, strict=True):
            text.set(text=legible(name), **_as_text())
        figure.savefig(folder / f"masks-{number:02}.png", dpi=100)


def legible(text: str) -> str:
    """Shorten users' text, and spell out as `\\u53f6` what no font here can draw."""
    fonts = [font_manager.get_font(path) for path in _fonts().values()]
    drawn = "".join(
        character
        if character.isprintable() and any(font.get_char_index(ord(character)) for font in fonts)
        else character.encode("unicode_escape").decode()
        for character in text
    )
    return drawn if len(drawn) <= _MOST_CHARACTERS else "…" + drawn[1 - _MOST_CHARACTERS :]


@functools.cache
def _fonts() -> dict[str, str]:
    installed = font_manager.get_font_names()
    return {name: font_manager.findfont(name) for name in _FONTS if name in installed}


def _as_text() -> dict[str, Any]:
    """Without this, matplotlib reads what stands between two dollar signs as a formula."""
    return {"parse_math": False, "usetex": False, "fontfamily": list(_fonts())}


def _spread(positions: Array, most: int) -> list[int]:
    return [int(part[len(part) // 2]) for part in np.array_split(positions, most) if len(part)]


def _panels(
    tile: dict[str, Any], dataset: Dataset, titles: Sequence[str]
) -> tuple[Figure, list[Axes]]:
    """One panel for each title, the first showing the tile. Long tiles are stacked."""
    rows, cols = tile["mask"].shape
    count, is_long = len(titles), cols > 2 * rows
    size = (8, 1 + count * (0.4 + 7 * rows / cols)) if is_long else (0.8 + 3.2 * count, 4.2)
    figure = Figure(size, layout="compressed")
    panels = list(figure.subplots(*((count, 1) if is_long else (1, count))))
    for panel, title in zip(panels, titles, strict=True):
        panel.set_title(title, fontsize=10, **_as_text())
        panel.set_axis_off()
    panels[0].imshow(_picture(tile["image"], dataset.is_rgb))
    shown = "" if dataset.is_rgb else f", {legible(dataset.channels[0])}"
    place = f"{legible(tile['capture_id'])}, row {tile['row']}, column {tile['col']}{shown}"
    figure.suptitle(place, **_as_text())
    return figure, panels


def _picture(image: Array, is_rgb: bool) -> Array:
    """RGB from 0 to 1: a photo as it is, or else the first channel in grey."""
    if is_rgb:
        return image / 255
    first = image[..., :1].astype(np.float64)
    low, high = min(first.min(), 0), first.max()
    grey: Array = np.repeat((first - low) / (high - low or 1), 3, axis=2)
    return grey
