"""Damaged packed frames and settings dumps give a capture or a rejection, and nothing else."""

import os
import random
import tracemalloc

import numpy as np
import pytest
from instruments.polar.polar_kit import dump_text, leaf_mosaic, packed

from pm_ingest.errors import BadFile
from pm_ingest.instruments.polar.adapter import PolarAdapter
from pm_ingest.instruments.polar.recipe import PIXEL_FORMATS, PolarRecipe
from pm_ingest.instruments.source import scan_source

ROUNDS = int(os.environ.get("PM_INGEST_FUZZ_ROUNDS", "150"))
ODD_VALUES = ["", "0", "1", "2", "3", "-4", "1e9", "49999999", "9" * 5000, "٤٨", "\0", "a\tb", "²"]


def outcome(source):
    """Read as the pipeline would, and return whether a capture came of it."""
    adapter = PolarAdapter(PolarRecipe(source=source))
    tree = scan_source(source)
    (plan,) = adapter.discover(tree, {}).plans
    try:
        if plan.rejection:
            raise plan.rejection
        capture = adapter.read(plan, {role: tree.read(p) for role, p in plan.files.items()}, {})
    except BadFile as error:
        assert 10 < len(error.reason) < 600
        return False
    image = capture.draw(tuple(slice(0, side) for side in capture.mask.shape))
    assert np.isfinite(image).all() and np.isfinite(list(capture.measure().values())).all()
    return True


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([0, 1, 1, 20])):
        at = chance.randrange(len(data) + 1)
        size = chance.choice([1, 3, 50])
        data[at : at + size] = chance.randbytes(chance.choice([0, size, size, size]))
    return bytes(data[: chance.choice([None] * 6 + [chance.randrange(len(data) + 1)])])


@pytest.fixture
def bounded_memory():
    tracemalloc.start()
    yield
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * 2**20


def test_frames_of_any_size_and_content(source, bounded_memory):
    chance, outcomes = random.Random(1), set()
    for _ in range(ROUNDS):
        rows, cols = (chance.choice([1, 2, 3, 4, 6, 16, 18, 34, 130]) for _ in range(2))
        size = rows * cols * chance.choice([8, 10, 12, 12, 16, 32]) // 8
        data = chance.choice([chance.randbytes(size), bytes(size), b"\xff" * size])
        (source / "a.raw").write_bytes(damaged(data, chance) if chance.random() < 0.3 else data)
        text = dump_text(PixelFormat=chance.choice(PIXEL_FORMATS), Width=cols, Height=rows)
        (source / "a.txt").write_text(text)
        outcomes.add(outcome(source))
    assert outcomes == {True, False}


def test_damaged_settings_dumps(source, bounded_memory):
    (source / "a.raw").write_bytes(packed(leaf_mosaic(bits=12), "Mono12p"))
    sound = {"PixelFormat": "Mono12p", "Width": 96, "Height": 64, "OffsetX": 0, "ReverseX": 0}
    chance, outcomes = random.Random(2), set()
    for _ in range(ROUNDS):
        changed = chance.sample([*sound, "BinningHorizontal"], chance.choice([0, 1, 2]))
        text = dump_text(**sound | {key: chance.choice(ODD_VALUES) for key in changed})
        data = text.encode(chance.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"]))
        (source / "camera.txt").write_bytes(damaged(data, chance))
        outcomes.add(outcome(source))
    assert outcomes == {True, False}
