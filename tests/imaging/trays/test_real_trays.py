"""Real trays give the leaves that their notes list."""

import csv
import json

import cv2
import numpy as np
import pytest
from kit import SAMPLES, needs_samples

from pm_ingest.errors import BadFile
from pm_ingest.imaging.trays.layouts import fit_layout
from pm_ingest.imaging.trays.leaves import Leaves
from pm_ingest.imaging.trays.separating import separate_leaves
from pm_ingest.imaging.trays.tissue import find_tissue
from pm_ingest.instruments.fluorcam.leaf_mask import find_fluorescing_leaves
from pm_ingest.instruments.photos.lesions import find_lesions

pytestmark = needs_samples


def photo(name):
    flag = cv2.IMREAD_COLOR if name.endswith("png") else cv2.IMREAD_REDUCED_COLOR_2
    return cv2.cvtColor(cv2.imread(str(SAMPLES / "trays" / name), flag), cv2.COLOR_BGR2RGB)


@pytest.mark.parametrize(
    ("name", "grid", "empty"),
    [
        ("wheat/img1.jpg", (8, 1), []),
        ("wheat/img2.jpg", (9, 1), []),
        ("wheat/img5.jpg", (8, 1), []),
        ("wheat/img9.jpg", (8, 1), []),
        ("discs/HC1.JPG", (4, 5), ["C2", "C3", "D2", "D3"]),
        ("discs/RH1.JPG", (4, 5), ["C5", "D2"]),
        ("mildew/plate.png", (8, 4), []),
    ],
)
def test_photos(name, grid, empty):
    tissue = find_tissue(photo(name))
    places = [f"{row}{col + 1}" for row in "ABCDEFGHI"[: grid[0]] for col in range(grid[1])]
    held = [place for place in places if place not in empty]
    assert separate_leaves(tissue, grid).places == held
    assert len(separate_leaves(tissue, "auto").places) == len(held)
    with pytest.raises(BadFile, match=f"found {len(held)} leaves"):
        separate_leaves(tissue, len(held) // 2)


def test_rosettes():
    fm, fo = (cv2.imread(str(SAMPLES / f"trays/rosettes/tray_{n}.tif"), 0) for n in ("Fm", "Fo"))
    leaves = separate_leaves(find_fluorescing_leaves(fm, None, fo).mask, (2, 2))
    assert leaves.places == ["A1", "A2", "B1", "B2"]
    areas = np.bincount(leaves.labels.ravel())[1:]
    assert min(areas[[0, 3]]) > 3 * max(areas[[1, 2]])


@pytest.mark.parametrize("cast", [(1, 1, 1), (0.85, 1.15, 0.68), (1.4, 1, 1), (1.2, 0.75, 1.25)])
def test_severity_of_mildew_agrees_with_macrobot(cast):
    rgb = cv2.transform(photo("mildew/plate.png"), np.diag(cast).astype(float))
    shapes = json.loads((SAMPLES / "truth/mildew/layout.json").read_bytes())["shapes"]
    drawn = np.zeros(rgb.shape[:2], np.uint16)
    for number, shape in enumerate(shapes, 1):
        cv2.fillPoly(drawn, [np.array(shape["points"], np.int32)], number)
    leaves = fit_layout(Leaves(drawn, [shape["label"] for shape in shapes]), find_tissue(rgb))
    lesions = find_lesions(rgb, (leaves.labels > 0).astype(np.uint8))

    rows = csv.DictReader((SAMPLES / "truth/mildew/severity.csv").read_text().splitlines())
    theirs = {row["place"]: float(row["severity"]) for row in rows}
    assert leaves.places == list(theirs)
    x = np.array([100 * lesions[leaves.labels == k].mean() for k in range(1, 33)])
    y = np.array(list(theirs.values()))
    assert 2 * np.cov(x, y, bias=True)[0, 1] / (x.var() + y.var() + (x - y).mean() ** 2) > 0.9
