"""One tile, with its channels and its mask side by side."""

import numpy as np
from PIL import Image, ImageDraw

from pm_ingest.drawing.colours import outline_colours, scale_of
from pm_ingest.imaging.arrays import IGNORE, Array
from pm_ingest.imaging.tiling import foreground_of
from pm_ingest.store.records import Manifest

_PANEL_SIDE, _WIDE_PANEL_SIDE, _WIDTH = 256, 512, 1100
_GAP, _LINE = 8, 14
_IGNORED = "808080"


def draw_tile(image: Array, mask: Array, manifest: Manifest) -> Image.Image:
    classes = [("background", "000000"), *outline_colours(manifest.mask_classes)]
    colours = np.zeros((IGNORE + 1, 3), np.uint8)
    colours[: len(classes)] = [tuple(bytes.fromhex(colour)) for _, colour in classes]
    colours[IGNORE] = tuple(bytes.fromhex(_IGNORED))
    key = [("ignore", _IGNORED) if i == IGNORE else classes[i] for i in np.unique(mask)]
    panels = [*_channel_panels(image, mask, manifest), ("mask", colours[mask])]

    zoom = min(_PANEL_SIDE / min(mask.shape), _WIDE_PANEL_SIDE / max(mask.shape))
    height, width = (max(1, round(side * zoom)) for side in mask.shape)
    across, down = max(width, _PANEL_SIDE) + _GAP, height + _LINE + _GAP
    columns = min(len(panels), _WIDTH // across)
    rows = -(-len(panels) // columns)
    page = Image.new("RGB", (columns * across, rows * down + len(key) * _LINE), "white")
    pen = ImageDraw.Draw(page)
    for number, (title, rgb) in enumerate(panels):
        left, top = number % columns * across, number // columns * down
        pen.text((left, top), title, "black")
        panel = Image.fromarray(rgb).resize((width, height), Image.Resampling.NEAREST)
        page.paste(panel, (left, top + _LINE))
    for number, (name, colour) in enumerate(key):
        line = top + down + number * _LINE
        pen.rectangle((left, line, left + _LINE - 4, line + _LINE - 4), f"#{colour}")
        pen.text((left + _LINE, line), name, "black")
    return page


def _channel_panels(image: Array, mask: Array, manifest: Manifest) -> list[tuple[str, Array]]:
    if manifest.is_rgb:
        return [("image", image)]
    panels, leaf = [], foreground_of(mask) > 0
    for index, channel in enumerate(manifest.channel_details):
        values = np.ascontiguousarray(image[..., index])
        shown = values[leaf] if leaf.any() else values
        low, high = channel.range or (float(shown.min()), float(shown.max()))
        if low == high:
            low, high = min(low, 0), max(high, 1)
        scale = scale_of(channel, low, high)
        title = f"{channel.name}: {scale.ticks[0]} to {scale.ticks[-1]}"
        panels.append((title, scale.colour(values, mask)))
    return panels
