import json
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import kit
import numpy as np
import pandas as pd
import pytest
import torch
from baselines.drawn_scenes import painted, scene, write_scenes
from click.testing import CliRunner

import pm_ingest
from pm_ingest.baselines.metrics import concordance
from pm_ingest.baselines.segmenter import load_segmenter
from pm_ingest.baselines.taught import head, teaching
from pm_ingest.cli import cli
from pm_ingest.errors import BadFile, IngestError
from pm_ingest.modelling.frames import annotated_frames, by_frame
from pm_ingest.store.records import CaptureRow
from pm_ingest.store.versions import open_version


def frames_of(dataset, splits=("train", "val"), source=None):
    version, notes = open_version(dataset), []
    leaves = [row for row in version.rows(CaptureRow) if row.split in splits]
    return annotated_frames(version, by_frame(version, leaves), source, notes), notes


@pytest.fixture(scope="module")
def taught(drawn, small_backbone):
    options = ["--weights", small_backbone, "--steps", 80, "--folds", 2]
    arguments = ["teach", drawn, "--out", drawn.parent / "model", *options]
    done = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return drawn.parent / "model", done.stdout


def test_it_masks_a_new_frame_of_several_leaves_from_several_threads(taught):
    model = pickle.loads(pickle.dumps(load_segmenter(taught[0])))
    rgb, mask, _ = scene(7, tops=(4, 36))
    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(model.segment, [rgb, rgb])
    assert (one.mask == mask).mean() > 0.98
    assert np.array_equal(one, other)
    assert one.uncertainty.mean() < 0.2 * 255
    assert (model.classes, model.instrument) == (("background", "leaf", "spore"), "labelme")
    with pytest.raises(BadFile, match="red, green, blue"):
        model.segment(rgb[..., :2])


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (300, 3)])
def test_a_frame_of_any_shape_gets_a_mask(taught, shape):
    assert load_segmenter(taught[0]).segment(painted(np.ones(shape, int))).mask.shape == shape


def test_test_leaves_neither_teach_nor_score(drawn, taught):
    captures = kit.captures(drawn)
    allowed = captures[captures.split != "test"]
    assert 0 < len(allowed) < len(captures)
    assert {row.content for row in load_segmenter(taught[0]).taught_on} == set(allowed.content)
    table = pd.read_csv(taught[0] / "predictions.csv", index_col="capture_id")
    assert table.true_severity_pct.to_dict() == pytest.approx(allowed.severity_pct.to_dict())
    assert (table.severity_pct - table.true_severity_pct).abs().max() < 3
    assert f"{json.loads((taught[0] / 'metrics.json').read_bytes())['lesion_iou']:.3f}" in taught[1]


def test_a_held_out_leaf_of_a_tray_gives_its_fold_no_pixel(source, out, quick_teach, monkeypatch):
    write_scenes(source, 1, tops=(4, 36, 68), shape=(96, 120))
    pm_ingest.ingest("labelme", source, out=out, tile=32, leaves="auto", split="2:0:1")
    top_of = {"1": 4, "2": 36, "3": 68}
    tops = sorted(top_of[name[-1]] for name in kit.captures(out).query("split == 'train'").index)
    seen, train_head = [], teaching.train_head

    def watched(lessons, *arguments):
        rows = (lessons[0].places[lessons[0].classes > 0, 1] + 1) * 48
        seen.append(sorted({int(row) // 32 * 32 + 4 for row in rows}))
        return train_head(lessons, *arguments)

    monkeypatch.setattr(teaching, "train_head", watched)
    quick_teach(out, out.parent / "model", folds=5, steps=1)
    assert len(tops) == 2
    assert sorted(seen) == sorted([tops[1:], tops[:1], tops])


def test_the_description_is_read_without_torch_and_follows_the_content(taught, tmp_path):
    copy = shutil.copytree(taught[0], tmp_path / "moved")
    script = (
        "import sys; from pm_ingest.baselines.segmenter import load_segmenter;"
        "print(load_segmenter(sys.argv[1]).identity, 'torch' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, copy], capture_output=True, text=True)
    assert done.stdout.split() == [load_segmenter(taught[0]).identity, "False"]
    (copy / "backbone/model.safetensors").write_bytes(b"cut short")
    with pytest.raises(BadFile, match="damaged"):
        load_segmenter(copy)


def test_the_same_seed_gives_the_same_model(drawn, tmp_path, quick_teach):
    for name, seed in zip("abc", (0, 0, 1), strict=True):
        quick_teach(drawn, tmp_path / name, steps=2, seed=seed, most_frames=1)
    a, b, c = (load_segmenter(tmp_path / name).identity for name in "abc")
    assert a == b != c


def test_colonies_of_three_pixels_survive_in_a_large_frame(source, out, quick_teach):
    def speckled(seed):
        mask = np.zeros((1200, 1600), np.uint8)
        mask[500:700, 100:1500] = 1
        corners = np.random.default_rng(seed).integers((510, 110), (690, 1490), (30, 2)).tolist()
        boxes = [
            ("leaf", 500, 100, 699, 1499),
            *(("spore", y, x, y + 2, x + 2) for y, x in corners),
        ]
        for row, col in corners:
            mask[row : row + 3, col : col + 3] = 2
        return mask, [
            {"label": label, "shape_type": "rectangle", "points": [[x, y], [right, bottom]]}
            for label, y, x, bottom, right in boxes
        ]

    mask, shapes = speckled(0)
    cv2.imwrite(str(source / "leaf.bmp"), painted(mask)[..., ::-1])
    (source / "leaf.json").write_text(json.dumps({"shapes": shapes, "imagePath": "leaf.bmp"}))
    pm_ingest.ingest("labelme", source, out=out)
    result = quick_teach(out, out.parent / "model", folds=5, steps=150)
    assert "no score" in result["notes"][-1]
    mask = speckled(1)[0]
    found = load_segmenter(out.parent / "model").segment(painted(mask, 1)).mask
    assert ((found == 2) & (mask == 2)).sum() / ((found == 2) | (mask == 2)).sum() > 0.9


def test_whole_frames_are_read_again_and_tiles_serve_when_they_are_gone(source, out):
    write_scenes(source, 1)
    pm_ingest.ingest("labelme", source, out=out, tile=24)
    rgb, mask, _ = scene(0)
    moved = source.rename(source.with_name("moved"))
    (frame,), notes = frames_of(out, source=moved)
    assert np.array_equal(frame.read().image, rgb)
    assert not notes
    (moved / "leaf0.json").write_text((moved / "leaf0.json").read_text().replace("spore", "leaf"))
    for place in (None, moved):
        (frame,), notes = frames_of(out, source=place)
        image, pieced, _ = frame.read()
        assert np.array_equal(image[mask > 0], rgb[mask > 0])
        assert np.array_equal(pieced[mask > 0], mask[mask > 0])
        assert pieced[0, 0] == 255
        assert "--source" in notes[0]


def test_ratios_do_not_give_the_outline_away_and_outlines_teach_no_health(source, out, quick_teach):
    for number in range(3):
        kit.write_leaf(source / f"leaf{number}", number)
        mask = np.zeros((64, 96), np.uint8)
        mask[20:44, 8:60] = 1 if number else 255  # the tissue goes on to column 88
        mask[25:30, 20:30] = 2 if number else 255
        cv2.imwrite(str(source / f"leaf{number}_mask.png"), mask)
    pm_ingest.ingest("fluorcam", source, out=out, tile=32, split="1")
    frames, notes = frames_of(out, splits=("train", "unassigned"))
    assert [frame.leaves[0].capture_id for frame in frames] == ["leaf1", "leaf2"]
    assert "outlines" in notes[0]
    image, mask, _ = frames[0].read()
    channel = kit.manifest(out)["channels"].index("qy_max")
    assert (mask[30, 70], image[30, 70, channel]) == (0, pytest.approx(0.8))
    quick_teach(out, out.parent / "model", steps=2)
    assert load_segmenter(out.parent / "model").segment(image).mask.shape == mask.shape
    shutil.rmtree(source)
    with pytest.raises(IngestError, match="no backdrop"):
        frames_of(out)


def test_it_learns_physical_channels(polarized, out, quick_teach):
    result = quick_teach(polarized, out, folds=2, most_frames=8)
    assert result["lesion_iou"] > 0.7
    assert result["worst_leaf_iou"] > 0.9
    assert "Only 8 of" in " ".join(result["notes"])


def test_refusals_leave_no_folder(labelled, drawn, out, source, quick_teach):
    with pytest.raises(IngestError, match="no capture is annotated"):
        quick_teach(labelled, out)
    with pytest.raises(IngestError, match="--weights"):
        quick_teach(drawn, out, weights=source)
    assert not out.exists()


def test_a_window_of_the_grid_is_that_of_a_bilinear_resize():
    grid = np.random.default_rng(0).random((5, 7, 3), np.float32)
    window = np.s_[3:37:2, 20:60]
    part = head._stretched(torch.from_numpy(grid), (37, 53), *window)
    assert np.allclose(part, cv2.resize(grid, (53, 37))[window], atol=1e-3)


def test_concordance_falls_with_a_shift():
    true = np.array([1.0, 2, 3])
    assert concordance(true, true + 1) == pytest.approx(4 / 7)  # 2 x 2/3 over 2/3 + 2/3 + 1
    assert concordance(np.zeros(3), true) is None


@pytest.mark.slow
def test_the_hubs_backbone_loads_and_the_model_then_needs_no_hub(drawn, out, monkeypatch):
    from pm_ingest.modelling.teach import teach

    try:
        teach(drawn, out, steps=80, folds=0, most_frames=1)
    except IngestError as error:
        if "backbone could not be loaded" not in str(error):
            raise
        pytest.skip("needs the model hub")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("pm_ingest.baselines.taught.backbone.HUB_MODEL", "no/such-model")
    rgb, mask, _ = scene(3)
    assert (load_segmenter(out).segment(rgb).mask == mask).mean() > 0.95


def test_a_merged_dataset_is_read_from_the_sources_of_its_parts(source, out):
    write_scenes(source, 2, tops=(4, 36))
    for name, other in (("y1", "leaf1"), ("y2", "leaf0")):
        options = {
            "tile": 24,
            "leaves": 2,
            "split": "1",
            "exclude": other + ".*",
            "duplicates": "off",
        }
        pm_ingest.ingest("labelme", source, out=out / name, **options)
    assert kit.run("merge", out / "y1", out / "y2", "--out", out / "both").returncode == 0
    frames, notes = frames_of(out / "both")
    assert not notes
    assert np.array_equal(frames[1].read().image, scene(1, tops=(4, 36))[0])
    assert [leaf.capture_id for leaf in frames[1].leaves] == ["y2/leaf1/1", "y2/leaf1/2"]


def test_corrections_teach_whole_photos_and_single_leaves_of_a_tray(source, out):
    rgb, mask, _ = scene(0, tops=(20, 70, 120), shape=(160, 130))
    cv2.imwrite(str(source / "tray.png"), rgb[..., ::-1])
    one_leaf = np.where(np.arange(160)[:, None] // 50 == 1, mask, 0)
    for name, drawn, leaves in (("tray", mask, None), ("tray/2", one_leaf, 3)):
        dataset = out / str(leaves)
        (path := dataset / f"corrections/{name}_mask.png").parent.mkdir(parents=True)
        cv2.imwrite(str(path), drawn)
        pm_ingest.ingest("photos", source, out=dataset, leaves=leaves, split="1")
        version = open_version(dataset)
        rows = [row for row in version.rows(CaptureRow) if row.mask_origin == "annotated"]
        (frame,) = annotated_frames(version, by_frame(version, rows), None, notes := [])
        image, taught, _ = frame.read()
        assert ([leaf.capture_id for leaf in frame.leaves], notes) == ([name], [])
        assert np.array_equal(image, rgb)
        assert np.array_equal(np.where(taught == 255, 0, taught), drawn)
        assert np.array_equal(taught[mask > drawn], np.full((mask > drawn).sum(), 255))
