"""Damages files that this project made, and ingests them. `python tests/fuzzing.py 5000` runs long.

Every input must give a result or a rejection, within a cap on memory and time.
"""

import base64
import faulthandler
import io
import json
import random
import re
import struct
import sys
import tarfile
import tempfile
import traceback
from pathlib import Path

import cv2
import numpy as np
import openpyxl
import tifffile
from kit import FIXTURES, leaf_frames

from pm_ingest import IngestError, ingest

MEMORY_CAP, SECONDS_CAP = 4 * 2**30, 60
ODD_CELLS = [
    "",
    "nan",
    "inf",
    "1e999",
    "-0",
    "1,2,3",
    '"',
    "%",
    "9" * 400,
    "\0",
    "Fo",
    "[us]",
    "../x",
]
ODD_CELLS += ["sample", "severity", "٣", "²", "/", "=1+1", "1.234,5", "\t", ";", "\n", "Area 1"]
ODD_VALUES = [None, True, -1, 0, 1e308, 150_000, -150_000.5, 2**70, "", "x", "\ud800", [], {}, [[]]]
ODD_VALUES += ["circle", "mask", "linestrip", "rectangle", "point", [[1, 2]], [[1, 2], [1, 2]]]


def damage_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(min(len(data), rng.choice([24, 300, len(data)])) or 1)
        extreme = struct.pack("<I", rng.choice([0, 1, 255, 2**16, 2**31 - 1, 2**32 - 1]))
        cut = rng.choice([1, 4, 4, 4, 100, len(data)])
        data[at : at + cut] = rng.choice([rng.randbytes(1), extreme, extreme[::-1], b""])
    return bytes(data)


def damage_table(data, rng):
    pieces = re.split(r"([\t;,\r\n])", data.decode("cp1252"))
    for _ in range(rng.randint(1, 5)):
        at = rng.randrange(len(pieces) or 1)
        pieces[at : at + rng.choice([0, 1, 1, 9])] = [rng.choice(ODD_CELLS + pieces[:9])]
    return "".join(pieces).encode()


def damage_json(data, rng):
    def damaged(value):
        if rng.random() < 0.02:
            return rng.choice(ODD_VALUES)
        if isinstance(value, dict):
            return {key: damaged(item) for key, item in value.items() if rng.random() > 0.02}
        return [damaged(item) for item in value] if isinstance(value, list) else value

    return json.dumps(damaged(json.loads(data))).encode()


def saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def targets():
    """By name: instrument, files (the first is the one to damage), options, kind of damage."""
    frames = leaf_frames()
    dumms = {n: struct.pack("<4i", 96, 64, 16, 2) + f.tobytes() for n, f in frames.items()}
    fimg = struct.pack("<2i", 96, 64) + (frames["Fm"] / 12000).astype("<f4").tobytes()
    png, jpeg = (cv2.imencode(kind, frames["Fm"].astype(np.uint8))[1] for kind in (".png", ".jpg"))
    stack = saved(lambda file: tifffile.imwrite(file, np.stack([frames["Fo"], frames["Fm"]])))
    book = openpyxl.Workbook()
    for row in (["Sample", "QYmax"], ["a", 0.8]):
        book.active.append(row)

    def write_tar(file):
        with tarfile.open(fileobj=file, mode="w") as archive:
            for index, name in enumerate(("Fo", "Fm")):
                member = tarfile.TarInfo(f"{index}.dumm")
                member.size = len(dumms[name])
                archive.addfile(member, io.BytesIO(dumms[name]))

    kinds = ["polygon", "rectangle", "circle", "linestrip", "mask"]
    shape = {"label": "spore", "points": [[5, 5], [40, 9]], "mask": base64.b64encode(png).decode()}
    shapes = [shape | {"shape_type": kind} for kind in kinds]
    shapes.append({"label": "leaf", "points": [[1, 1], [60, 4], [30, 50]]})
    keys = {"version": "5", "shapes": shapes, "imagePath": "a.jpg", "imageHeight": 64}
    keys |= {"imageWidth": 96, "imageData": base64.b64encode(jpeg).decode()}
    annotated = {"a.json": json.dumps(keys).encode(), "a.jpg": jpeg.tobytes()}
    leaf = {"a_Fm.dumm": dumms["Fm"], "a_Fo.dumm": dumms["Fo"]}
    sheet = b"sample,capture,severity,split,plot\na,a,12.5,train,3\nb,b,40,,4\n"
    sequence = {"frames": "Fo=1,Fm=2"}
    return {
        **{
            path.name: ("fluorcam", {path.name: path.read_bytes()}, {}, damage_table)
            for path in sorted((FIXTURES / "fluorcam").iterdir())
        },
        "sheet": ("fluorcam", {"s.csv": sheet} | leaf, {"sheet": "s.csv"}, damage_table),
        "xlsx": ("fluorcam", {"t.xlsx": saved(book.save)}, {}, damage_bytes),
        "dumm": ("fluorcam", leaf, {}, damage_bytes),
        "fimg": ("fluorcam", {"a_QY_max.fimg": fimg}, {}, damage_bytes),
        "tar": ("fluorcam", {"a.tar": saved(write_tar)}, sequence, damage_bytes),
        "tiff": ("fluorcam", {"a.tif": stack}, sequence, damage_bytes),
        "png": ("fluorcam", {"a_QY_max.png": png.tobytes()}, {}, damage_bytes),
        "shapes": ("labelme", annotated, {}, damage_json),
        "json": ("labelme", annotated, {}, damage_bytes),
        "jpeg": ("photos", {"a.jpg": jpeg.tobytes()}, {}, damage_bytes),
        **tray_targets(),
    }


def tray_targets():
    """Trays, corrections, and sheets in their keepers' own layouts."""
    strips = np.zeros((64, 96), np.uint8)
    strips[8:24, 8:88], strips[40:56, 8:88] = 1, 2
    tray = {
        f"day{day}/t_{name}.dumm": struct.pack("<4i", 96, 64, 16, 2)
        + ((strips > 0) * level + day).astype("<u2").tobytes()
        for day in (1, 2)
        for name, level in (("Fm", 3000), ("Fo", 600))
    }

    def drawing(labels):
        boxes = [[6, 6], [90, 26]], [[6, 38], [90, 58]]
        shapes = [
            {"label": label, "points": box, "shape_type": "rectangle"}
            for label, box in zip(labels, boxes, strict=True)
        ]
        keys = {"shapes": shapes, "imagePath": "t.png", "imageHeight": 64, "imageWidth": 96}
        return json.dumps(keys).encode()

    book = openpyxl.Workbook()
    for row in (["tray", "place", "severity"], [None, None, "day1", "day2"], ["t", 1, 2.5, 42.5]):
        book.active.append(row)
    book.active.merge_cells("C1:D1")
    mask, cut, drawn = (
        cv2.imencode(".png", strips)[1].tobytes(),
        {"leaves": 2},
        drawing(["leaf"] * 2),
    )
    by_day = cut | {"sheet": "s.csv", "across": "day"}
    texts = {
        "tray table": (
            "day1/t.TXT",
            "\tArea 1\tArea 2\nSize [pixels]\t1280\t1280\nFo\t601\t601\n",
            cut,
        ),
        "tray sheet": (
            "s.csv",
            "tray,place,day,severity\nt,1,1,2.5\nt,2,2,40\n",
            cut | {"sheet": "s.csv"},
        ),
        "days across": ("s.csv", "Trial\ntray,place,day1,day2\nt,1,2.5,9\nt,2,0,40\n", by_day),
        "plate map": ("s.csv", ",1\nA,Jing\nB,Zheng\n", {"leaves": "2x1", "sheet": "s.csv"}),
        "decisions": (
            "out/corrections/decisions.csv",
            "capture,exclude,label,severity\nday1/t/1,yes,,\nday2/t/2,,mild,12.5\n",
            cut,
        ),
    }
    others = {
        "layout": ("l.json", drawing(["x", "y"]), {"layout": "l.json"}, damage_json),
        "numbered mask": ("day1/t_mask.png", mask, cut, damage_bytes),
        "merged cells": ("s.xlsx", saved(book.save), by_day | {"sheet": "s.xlsx"}, damage_bytes),
        "drawn correction": ("out/corrections/day1/t.json", drawn, {}, damage_json),
        "drawn leaf": ("out/corrections/day1/t/1.json", drawn, cut, damage_json),
        "mask correction": ("out/corrections/day1/t_mask.png", mask, {}, damage_bytes),
        **{k: (name, text.encode(), more, damage_table) for k, (name, text, more) in texts.items()},
    }
    return {
        kind: ("fluorcam", {name: data} | tray, options, damage)
        for kind, (name, data, options, damage) in others.items()
    }


def fuzz(seeds):
    """Return how many inputs were accepted, and a line for each kind of crash."""
    accepted, crashes = 0, {}
    for name, (instrument, files, options, damage) in targets().items():
        for seed in seeds:
            faulthandler.dump_traceback_later(SECONDS_CAP, exit=True)
            with tempfile.TemporaryDirectory() as scratch:
                folder, rng = Path(scratch), random.Random(f"{name} {seed}")
                for index, (file_name, data) in enumerate(files.items()):
                    (folder / file_name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / file_name).write_bytes(data if index else damage(data, rng))
                paths = {
                    key: folder / options[key] for key in ("sheet", "layout") if key in options
                }
                try:
                    ingest(instrument, folder, out=folder / "out", tile=32, **options | paths)
                    accepted += 1
                except IngestError:
                    pass
                except Exception as error:
                    place = traceback.extract_tb(error.__traceback__)[-1]
                    crashes.setdefault((place.filename, place.lineno), f"{name} {seed}: {error!r}")
    faulthandler.cancel_dump_traceback_later()
    return accepted, [f"{what:.200} at {place}" for place, what in crashes.items()]


if __name__ == "__main__":
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    count, found = fuzz(range(int(sys.argv[1])))
    print(json.dumps({"accepted": count, "crashes": found}, indent=1))
