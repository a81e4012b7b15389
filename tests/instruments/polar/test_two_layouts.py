"""`--layout` gives the sensor's angles, or the Labelme file that draws a tray."""

import json

import numpy as np
import pytest
import tifffile
from kit import captures, run

from pm_ingest import ingest, open_dataset


@pytest.fixture
def frame(source):
    """Two strips, polarized along 0 degrees, behind a sensor whose block is 45, 90, 0, 135."""
    light = np.full((96, 128), 4.0)
    light[16:40, 8:120] = light[56:80, 8:120] = 150
    mosaic = light * np.tile([[1, 0.7], [1.3, 1]], (48, 64))
    tifffile.imwrite(source / "tray.tif", mosaic.round().astype(np.uint8))
    return source / "tray.tif"


def median_s1(out):
    tile = open_dataset(out, "all")[0]
    return np.median(tile["image"][tile["mask"] == 1][:, 1])


def test_four_angles_are_the_sensors(frame, out):
    assert run("polar", frame, "--out", out, "--layout", "45,90,0,135").returncode == 0
    assert median_s1(out) == pytest.approx(150 * 0.6, abs=2)
    assert (
        run("preview", frame, "--out", out.with_name("p"), "--layout", "45,90,0,135").returncode
        == 0
    )


def test_a_file_is_the_trays(frame, out, tmp_path):
    boxes = {"upper": [[4, 12], [124, 44]], "lower": [[4, 52], [124, 84]]}
    shapes = [{"label": k, "points": v, "shape_type": "rectangle"} for k, v in boxes.items()]
    drawn = {"shapes": shapes, "imagePath": "tray.png", "imageHeight": 96, "imageWidth": 128}
    (tmp_path / "layout.json").write_text(json.dumps(drawn))
    ingest("polar", frame, out=out, layout=tmp_path / "layout.json", angles="45,90,0,135", tile=32)
    assert set(captures(out).index) == {"tray/upper", "tray/lower"}
    assert median_s1(out) == pytest.approx(150 * 0.6, abs=2)
