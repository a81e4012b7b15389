import json
import shutil

import cv2
import kit
import numpy as np
import pytest
from corrections.leaf_kit import leaf_mask, stand_in, write_photo

from pm_ingest import ingest
from pm_ingest.config.annotations import AnnotationSettings
from pm_ingest.errors import IngestError
from pm_ingest.export import export_dataset
from pm_ingest.formats.labelme_masks import draw_mask
from pm_ingest.formats.mask_shapes import shapes_of
from pm_ingest.instruments.registry import simulate
from pm_ingest.stages.prelabels import write_prelabel
from pm_ingest.store.versions import open_version


def resave(path, *, checked=False, spore=None):
    keys = json.loads(path.read_text())
    keys["flags"]["checked"] = checked
    keys["shapes"] = [shape | {"mask": None} for shape in reversed(keys["shapes"])]
    if spore:
        keys["shapes"].append({"label": spore[0], "points": spore[1], "shape_type": "rectangle"})
    path.write_text(json.dumps(keys | {"version": "7.9.0"}, indent=2))


@pytest.mark.parametrize("instrument", ["fluorcam", "polar", "photos"])
def test_only_what_was_changed_or_ticked_comes_back(source, out, tmp_path, instrument):
    simulate(instrument, source, count=3, shape=(128, 160))
    for path in list(source.rglob("*.json")):
        path.unlink()
    ingest(instrument, source, out=out)
    export_dataset(out, "labelme", tmp_path / "drawn")
    names = list(kit.captures(out).dropna(subset="height_px").index)
    files = [tmp_path / f"drawn/{name}.json" for name in names]
    resave(files[0])
    assert (
        ingest(instrument, source, out=out, corrections=tmp_path / "drawn").status == "up_to_date"
    )
    resave(files[1], checked=True)
    corner = json.loads(files[2].read_text())["shapes"][0]["points"][0]
    lesion = "lesion" if instrument == "photos" else "spore"
    resave(files[2], spore=(lesion, [corner, [corner[0] + 3, corner[1] + 3]]))
    ingest(instrument, source, out=out, corrections=tmp_path / "drawn")
    rows = kit.captures(out).loc[names[:3]]
    assert list(rows.mask_origin) == ["automatic", "annotated", "annotated"]
    assert rows.severity_pct.iloc[1] == 0 < rows.severity_pct.iloc[2]

    export_dataset(out, "labelme", tmp_path / "again")
    assert (
        ingest(instrument, source, out=out, corrections=tmp_path / "again").status == "up_to_date"
    )


def test_a_prelabel_knows_its_leaf_after_a_swap_of_names(source, out):
    for name, seed in (("a", 1), ("b", 2)):
        write_photo(source / f"{name}.png", leaf_mask(0, [10, 70]), seed)
    ingest("photos", source, out=out, leaves=2)
    path = write_prelabel(open_version(out), "a/2", out / "corrections")
    top, left = json.loads(path.read_text())["pmIngest"]["corner"]
    resave(path, spore=("lesion", [[20 - left, 70 - top], [69 - left, 99 - top]]))
    work = path.read_bytes()
    assert write_prelabel(open_version(out), "a/2", out / "corrections").read_bytes() == work
    for old, new in (("a", "c"), ("b", "a"), ("c", "b")):
        (source / f"{old}.png").rename(source / f"{new}.png")
    ingest("photos", source, out=out, leaves=2)
    assert kit.captures(out).severity_pct.dropna().to_dict() == {"b/2": pytest.approx(25, abs=1)}
    assert write_prelabel(open_version(out), "b/2", out / "corrections") == path
    assert write_prelabel(open_version(out), "a/2", out / "corrections") != path
    assert path.read_bytes() == work


def test_it_needs_the_source_as_it_was(source, out, tmp_path):
    kit.write_leaves(source, [1])
    ingest("fluorcam", source, out=out)
    kit.write_leaf(source / "leaf01", 9)
    with pytest.raises(IngestError, match="no longer holds leaf01"):
        export_dataset(out, "labelme", tmp_path / "drawn")
    shutil.rmtree(source)
    with pytest.raises(IngestError, match="no such file or folder"):
        export_dataset(out, "labelme", tmp_path / "drawn")
    assert not (tmp_path / "drawn").exists()


def test_polygons_keep_holes_and_single_pixels():
    mask = np.zeros((100, 200), np.uint8)
    mask[10:90, 10:190], mask[20:80, 20:80], mask[40:60, 40:60] = 1, 2, 1
    mask[30:50, 120:150], mask[70, 100], mask[75, 110:120] = 0, 2, 2
    shapes = shapes_of(mask, ["background", "leaf", "spore"], 1, keeps_ignore=False)
    assert np.array_equal(draw_mask(shapes, mask.shape, AnnotationSettings()).mask, mask)
    assert all(cv2.contourArea(np.float32(shape.points)) > 0 for shape in shapes)


def test_the_most_uncertain_are_never_from_test(source, out, tmp_path, monkeypatch):
    for number in range(1, 10):
        write_photo(source / f"leaf{number}.png", leaf_mask(10 * number), number)
    options = {"out": out, "split": "2:0:1", "duplicates": "off"}
    ingest("photos", source, **options)
    with pytest.raises(IngestError, match="ingested with --segmenter"):
        export_dataset(out, "labelme", tmp_path / "next", most_uncertain=2)
    stand_in(monkeypatch)
    ingest("photos", source, segmenter="model", **options)
    export_dataset(out, "labelme", tmp_path / "next", most_uncertain=2)
    chosen = {path.stem for path in (tmp_path / "next").glob("*.json")}
    train = kit.captures(out).query("split == 'train'").index
    assert len(chosen) == 2
    assert max(train) in chosen <= set(train)
