import json

import cv2
import numpy as np
import pytest
from kit import SAMPLES, captures, measured, needs_samples, reasons, run, statuses, table
from trays.tray_kit import PLAIN, brightness, cut, tray_labels, true_leaves, write_tray

from pm_ingest import ingest
from pm_ingest.errors import IngestError, UsageError
from pm_ingest.instruments.registry import simulate


def rectangle(label, left, top, right, bottom):
    return {"label": label, "points": [[left, top], [right, bottom]], "shape_type": "rectangle"}


def write_json(path, shapes, **keys):
    path.write_text(json.dumps({"shapes": shapes, "imageHeight": 150, "imageWidth": 200} | keys))
    return path


def test_each_leaf_is_a_capture_with_its_own_pixels_and_measurements(source, out):
    labels = write_tray(source / "day1/tray1")
    cut(source, out)
    assert true_leaves(out) == {f"day1/tray1/{leaf}": {(1, leaf)} for leaf in range(1, 7)}
    rows = captures(out)
    assert rows.content.nunique() == rows.group_id.nunique() == 6
    row = rows.loc["day1/tray1/3"]
    assert (row.sample_id, row.frame_id, row.place_id) == ("tray1/3", "day1/tray1", "3")
    assert not list(row["flags"])
    values = measured(out, "day1/tray1/3", "computed")
    assert (values["Fm"], values["Size [pixels]"]) == (brightness(1, 3), (labels == 3).sum())
    again = cut(source, out)
    assert (again.status, again.reused) == ("up_to_date", 6)


def test_a_neighbour_within_a_leafs_box_is_blanked(source, out):
    labels = np.zeros((150, 200), np.uint8)
    for leaf in (1, 2, 3):
        cv2.line(labels, (20, 26 * leaf - 6), (180, 26 * leaf + 50), leaf, 12)
    write_tray(source / "tray1", labels=labels)
    cut(source, out, tile=0)
    assert sorted(map(list, true_leaves(out).values())) == [[(1, 1)], [(1, 2)], [(1, 3)]]


def test_an_uncut_tray_is_told_of_the_options(source, out):
    write_tray(source / "tray1")
    summary = ingest("fluorcam", source, out=out)
    assert any("--leaves" in n.message and n.items == ["tray1"] for n in summary.notices)
    assert "frame_id" not in captures(out)


def test_a_count_that_is_not_met_rejects_the_frame(source, out):
    write_tray(source / "tray1")
    write_tray(source / "tray2", 2, removed=[4])
    assert "5" in reasons(cut(source, out, leaves=6))
    assert set(captures(out).frame_id) == {"tray1"}


def test_a_grid_keeps_an_empty_place(source, out):
    write_tray(source / "tray1", removed=[3])
    cut(source, out, leaves="3x2")
    expected = {"A1": 1, "A2": 2, "B2": 4, "C1": 5, "C2": 6}
    assert true_leaves(out) == {f"tray1/{at}": {(1, leaf)} for at, leaf in expected.items()}


def test_a_layout_names_the_places(source, out, tmp_path):
    labels = write_tray(source / "tray1")
    boxes = (cv2.boundingRect((labels == leaf).astype(np.uint8)) for leaf in range(1, 7))
    shapes = [
        rectangle(n, x, y, x + w, y + h) for n, (x, y, w, h) in zip("uvwxyz", boxes, strict=True)
    ]
    cut(source, out, leaves=None, layout=write_json(tmp_path / "layout.json", shapes))
    assert true_leaves(out) == {f"tray1/{n}": {(1, k)} for k, n in enumerate("uvwxyz", 1)}


def test_a_numbered_mask_overrides_the_search(source, out):
    labels = write_tray(source / "tray1")
    cv2.imwrite(
        str(source / "tray1_mask.png"), np.where(labels > 2, 7 - labels, 0).astype(np.uint8)
    )
    cut(source, out)
    assert true_leaves(out) == {f"tray1/{7 - leaf}": {(1, leaf)} for leaf in range(3, 7)}
    assert statuses(out)["tray1_mask.png"] == "used"


def test_a_labelme_leaf_owns_its_spores(source, out):
    rgb = np.random.default_rng(0).integers(1, 255, (150, 200, 3), np.uint8)
    cv2.imwrite(str(source / "tray1.png"), rgb)
    leaves = [rectangle("leaf", 20, 60, 119, 79), rectangle("leaf", 20, 40, 119, 59)]
    spores = [rectangle("spore", 30, 62, 49, 71), rectangle("spore", 30, 36, 39, 43)]
    write_json(source / "tray1.json", leaves + spores, imagePath="tray1.png")
    ingest("labelme", source, out=out, leaves=2, tile=64)
    assert measured(out, "tray1/1", "computed") == {"leaf_pixels": 1960, "spore_pixels": 80}
    assert captures(out).severity_pct["tray1/2"] == 10


def test_polar_leaves_are_measured_one_by_one(source, out):
    light = np.where(tray_labels(1), 120, 4).repeat(2, axis=0).repeat(2, axis=1)
    light[::2, ::2] += np.where(tray_labels(1) == 2, 60, 0)
    light += np.random.default_rng(0).integers(0, 3, light.shape)
    cv2.imwrite(str(source / "tray1.png"), light.astype(np.uint8))
    ingest("polar", source, out=out, leaves=6, tile=64)
    dop = [measured(out, f"tray1/{leaf}", "computed")["dop_mean"] for leaf in range(1, 7)]
    assert dop[1] == pytest.approx(60 / 270, abs=0.03)
    assert max(dop[:1] + dop[2:]) < 0.1


@pytest.mark.parametrize("instrument", ["fluorcam", "polar", "labelme", "photos"])
def test_every_instrument_previews_its_leaves(instrument, source, tmp_path):
    simulate(instrument, source, count=2)
    done = run("preview", instrument, source, "--out", tmp_path / "seen", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert len(list(tmp_path.glob("seen/**/*-leaves.png"))) == 2
    assert not (tmp_path / "datasets").exists()


def test_a_dry_run_says_where_each_leaf_lies(source, out):
    write_tray(source / "tray1")
    rows = cut(source, out, dry_run=True).mapping
    assert [row["from_left_pct"] > 50 for row in rows] == [False, True] * 3
    assert not out.exists()


def test_whole_trays_become_leaves_only_with_resplit(source, out):
    write_tray(source / "tray1")
    ingest("fluorcam", source, out=out, **PLAIN)
    with pytest.raises(IngestError, match="--resplit"):
        cut(source, out)
    assert cut(source, out, resplit=True).captures == 6
    with pytest.raises(IngestError, match="--leaves"):
        ingest("fluorcam", source, out=out, **PLAIN)


@pytest.mark.parametrize("leaves", ["0", "some", "30x2", "2x", -1])
def test_a_wrong_count_is_refused(leaves, source, out):
    with pytest.raises(UsageError, match="4x5"):
        cut(source, out, leaves=leaves)


def write_table(path, labels, leaves):
    sizes = "\t".join(str((labels == leaf).sum() - 5) for leaf in leaves)
    levels = "\t".join(str(brightness(1, leaf)) for leaf in leaves)
    areas = "\t".join(f"Area {number + 1}" for number in range(len(leaves)))
    path.write_text(f"\t{areas}\nSize [pixels]\t{sizes}\nFm\t{levels}\n")


def test_areas_join_their_leaves_whatever_order_they_were_drawn_in(source, out):
    write_table(source / "tray1.txt", write_tray(source / "tray1"), [4, 1, 6, 2, 5, 3])
    cut(source, out)
    exported = {name: measured(out, name, "exported")["Fm"] for name in captures(out).index}
    assert exported == {f"tray1/{leaf}": brightness(1, leaf) for leaf in range(1, 7)}


def test_an_area_that_fits_no_one_leaf_shares_a_group_with_the_tray(source, out):
    write_table(source / "tray1.txt", write_tray(source / "tray1"), [4, 1, 1])
    cut(source, out)
    rows = captures(out)
    assert list(rows.index[rows.tile_count == 0]) == ["tray1/Area 2", "tray1/Area 3"]
    assert rows.group_id.nunique() == 1


@needs_samples
def test_real_rosettes_have_their_authors_yields(out):
    ingest("fluorcam", SAMPLES / "trays/rosettes", out=out, leaves=4)
    rows = table(out, "measurements")
    found = sorted(rows[rows.parameter == "QY_max"].value)
    assert found == pytest.approx([0.460, 0.548, 0.768, 0.776], abs=0.06)
