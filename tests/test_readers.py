"""The one-call readers, on files whose values can be worked out by hand."""

import json
import struct

import numpy as np
import pytest
import tifffile
from kit import FIXTURES
from PIL import Image

import pm_ingest


def test_dir_lists_the_api_and_each_part_has_a_docstring():
    assert {"ingest", "open_dataset", "read_stokes", "IngestError"} <= set(dir(pm_ingest))
    assert all(getattr(pm_ingest, name).__doc__ for name in pm_ingest.__all__)


def test_a_numeric_table():
    table = pm_ingest.read_fluorcam_table(FIXTURES / "fluorcam/numeric.TXT").set_index("area")
    assert table.loc["Area 2", ["Fo", "QY_max"]].tolist() == [402.5, 0.67]
    assert len(table) == 3


def test_a_kinetics_table():
    table = pm_ingest.read_fluorcam_table(FIXTURES / "fluorcam/kinetics.TXT").query("area == 'B2'")
    assert table.time_us.tolist() == [20_000, 1_020_000, 3_570_180_000]
    assert table.Ft.tolist() == [70.5, 310.75, 130.625]


def test_a_frame_keeps_its_gaps(tmp_path):
    (tmp_path / "a.FIMG").write_bytes(struct.pack("<2i6f", 3, 2, 0.5, 1, 2, 3, float("nan"), 5))
    frame = pm_ingest.read_fluorcam_frame(tmp_path / "a.FIMG")
    assert frame.dtype == np.float32
    np.testing.assert_array_equal(frame, [[0.5, 1, 2], [3, np.nan, 5]])


def test_stokes_of_an_even_scene(tmp_path):
    at_0, at_45, at_90, at_135 = 130, 110, 70, 90
    mosaic = np.tile(np.array([[at_90, at_45], [at_135, at_0]], np.uint8), (32, 48))
    tifffile.imwrite(tmp_path / "a.tif", mosaic)
    stokes = pm_ingest.read_stokes(tmp_path / "a.tif")
    assert (stokes.shape, stokes.dtype) == ((64, 96, 3), np.float32)
    assert np.allclose(stokes, [200, 60, 20])


def test_a_labelme_mask(tmp_path):
    Image.new("RGB", (40, 30)).save(tmp_path / "a.png")
    boxes = {"leaf": [[0, 0], [19, 9]], "rust": [[2, 2], [4, 3]]}
    shapes = [{"label": k, "points": v, "shape_type": "rectangle"} for k, v in boxes.items()]
    (tmp_path / "a.json").write_text(json.dumps({"shapes": shapes, "imagePath": "a.png"}))
    mask = pm_ingest.read_labelme_mask(tmp_path / "a.json", classes="leaf,rust")
    assert mask.shape == (30, 40)
    assert np.bincount(mask.ravel()).tolist() == [1000, 194, 6]


def test_a_bad_file_is_named(tmp_path):
    (tmp_path / "a.fimg").write_bytes(b"abc")
    with pytest.raises(pm_ingest.IngestError, match=r"a\.fimg: is truncated"):
        pm_ingest.read_fluorcam_frame(tmp_path / "a.fimg")
