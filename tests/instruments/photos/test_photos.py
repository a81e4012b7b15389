import numpy as np
import pytest
from kit import SAMPLES, captures, manifest, measured, needs_samples
from PIL import ExifTags, Image, ImageOps

from pm_ingest import ingest, open_dataset
from pm_ingest.simulate.leaf_photo import simulate_leaf_photo


def save_leaf(path, seed=0, severity=10, taken=None, **scene):
    photo, exif = simulate_leaf_photo(seed, severity, (300, 400), **scene), Image.Exif()
    if taken:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(photo.rgb).save(path, quality=95, exif=exif)
    return photo


def ingest_photos(source, out, names, **options):
    for seed, name in enumerate(names):
        save_leaf(source / f"{name}.jpg", seed)
    ingest("photos", source, out=out, tile="32x128", **options)
    return captures(out).loc[names]


def test_the_leaf_is_laid_horizontal_and_fills_the_width(source, out):
    save_leaf(source / "a.jpg", angle_deg=60)
    ingest("photos", source, out=out, remove_background=True)
    (tile,) = open_dataset(out, "all")
    rows, cols = np.nonzero(tile["mask"] == 1)
    assert tile["image"].shape == (256, 1024, 3)
    assert np.ptp(cols) > 950 > 6 * np.ptp(rows)
    assert not tile["image"][tile["mask"] != 1].any()
    assert captures(out).loc["a", ["height_px", "width_px"]].tolist() == [300, 400]


def test_a_busy_backdrop_is_flagged(source, out):
    save_leaf(source / "plain.jpg")
    photo = simulate_leaf_photo(1, 10, (300, 400))
    stones = np.random.default_rng(0).integers(40, 220, (60, 80, 1), np.uint8)
    on_gravel = np.where(photo.leaf_mask[..., None], photo.rgb, stones.repeat(5, 0).repeat(5, 1))
    Image.fromarray(on_gravel).save(source / "gravel.png")
    ingest("photos", source, out=out)
    flags = captures(out)["flags"].map(list).to_dict()
    assert flags == {"gravel": ["uncertain_leaf_mask"], "plain": []}


def test_tile_0_keeps_the_whole_upright_photo(source, out):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(simulate_leaf_photo(0, 10, (300, 400)).rgb).save(source / "a.png", exif=exif)
    ingest("photos", source, out=out, tile=0)
    with Image.open(source / "a.png") as picture:
        upright = np.asarray(ImageOps.exif_transpose(picture))
    assert np.array_equal(open_dataset(out, "all")[0]["image"], upright)


@pytest.mark.parametrize(
    ("names", "labels", "samples"),
    [
        (["0/1", "3/1"], ["0", "3"], 2),
        (["train/rust/1", "val/rust/1", "val/mildew/1"], ["rust", "rust", "mildew"], 2),
        (["data/rust/a", "data/mildew/b"], ["rust", "mildew"], 2),
        (["north/3/a", "south/5/b"], ["3", "5"], 2),
        (["train/a", "val/b"], ["", ""], 2),
        (["day1/a", "day2/a"], ["", ""], 1),
        (["2026-05-04/a", "2026-05-11/a"], ["", ""], 1),
        (["DCIM/100APPLE/a", "DCIM/101APPLE/b"], ["", ""], 2),
    ],
)
def test_class_folders(source, out, names, labels, samples):
    rows = ingest_photos(source, out, names)
    assert rows.label.fillna("").tolist() == labels
    assert rows.sample_id.nunique() == samples


def test_label_ids_follow_the_whole_scale(source, out):
    ingest_photos(source, out, ["3/a", "9/b"])
    assert manifest(out)["labels"] == ["0", "1", "3", "5", "7", "9"]


def test_the_sheet_outranks_a_class_folder(source, out, tmp_path):
    (tmp_path / "s.csv").write_text("sample,severity\na,60\n")
    rows = ingest_photos(source, out, ["3/a", "3/b"], sheet=tmp_path / "s.csv")
    assert rows.label.tolist() == ["9", "3"]


def test_folders_are_not_classes_where_the_sheet_scores_in_other_terms(source, out, tmp_path):
    (tmp_path / "s.csv").write_text("sample,severity\na,60\n")
    rows = ingest_photos(source, out, ["north/a", "south/b"], sheet=tmp_path / "s.csv")
    assert rows.split.tolist() == ["train", "unassigned"]


def test_estimated_severity_is_a_label_only_when_asked(source, out):
    photo = save_leaf(source / "a.jpg", severity=35)
    ingest("photos", source, out=out, estimate_severity=True)
    estimate = measured(out, "a", "computed")["severity_estimated"]
    assert estimate == pytest.approx(photo.severity_pct, abs=5)
    assert captures(out).label.isna().all()
    assert (open_dataset(out, "all")[0]["mask"] == 2).any()
    ingest("photos", source, out=out, estimate_severity=True, label_from_estimate=True)
    assert captures(out).loc["a", ["label", "label_origin"]].tolist() == ["7", "estimate"]


def test_copies_edits_and_retakes_join_their_source(source, out):
    for seed in range(1, 5):
        taken = f"2026:05:04 10:0{min(seed, 3)}:0{seed}"
        save_leaf(source / f"3/IMG_000{seed}.jpg", seed, taken=taken)
    save_leaf(source / "3/IMG_E0002.jpg", 9)
    (source / "5").mkdir()
    with Image.open(source / "3/IMG_0001.jpg") as picture:
        ImageOps.mirror(picture).resize((320, 240)).save(source / "5/copy.jpg")
    summary = ingest("photos", source, out=out, tile="32x128", group_within=5)
    assert {frozenset(group.index) for _, group in captures(out).groupby("group_id")} == {
        frozenset({"3/IMG_0001", "5/copy"}),
        frozenset({"3/IMG_0002", "3/IMG_E0002"}),
        frozenset({"3/IMG_0003", "3/IMG_0004"}),
    }
    (clash,) = (notice for notice in summary.notices if notice.kind == "contradictory_labels")
    assert clash.items == ["3/IMG_0001 is 3, 5/copy is 5"]


@needs_samples
def test_real_class_folders(out):
    summary = ingest("photos", SAMPLES / "class-folders", out=out)
    assert (summary.labels, summary.captures) == (["1_health", "3_rust", "4_phoma"], 12)


@needs_samples
def test_real_phone_photos_heic_among_them(out):
    summary = ingest("photos", SAMPLES / "phone", out=out)
    assert (summary.exit_status, summary.captures) == (0, 7)
    assert captures(out).group_id.nunique() == 4
    unflagged = {name for name, flags in captures(out)["flags"].items() if not len(flags)}
    assert unflagged == {"leaf_on_paper", "wheat_leaf"}
