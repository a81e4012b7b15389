import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from instruments.polar.polar_kit import LEAF, SHAPE, annotate, ingest, leaf_mosaic, save
from kit import assembled, captures, manifest, measured, reasons, statuses

from pm_ingest.cli import cli
from pm_ingest.instruments.polar.simulator import write_polar_frames

SPORE = np.s_[24:32, 20:52]  # a tenth of the leaf
INSIDE = np.s_[18:46, 10:86]


def painted(leaf=1, spore=2):
    mask = np.zeros(SHAPE, np.uint8)
    mask[LEAF], mask[SPORE] = leaf, spore
    return mask


def preview(*arguments):
    return CliRunner().invoke(cli, ["preview", *map(str, arguments)])


def assert_is_annotated(out, capture_id):
    np.testing.assert_array_equal(assembled(out, capture_id)[1], painted())
    assert captures(out).loc[capture_id, ["mask_origin", "severity_pct"]].tolist() == [
        "annotated",
        10,
    ]


def test_without_labels_the_leaf_is_found(source, out):
    save(source / "a.png", leaf_mosaic())
    ingest(source, out)
    mask = assembled(out, "a")[1]
    assert (mask[LEAF] == 1).all()
    assert mask.sum() == mask[15:49, 7:89].sum()
    assert manifest(out)["mask_classes"] == ["background", "leaf"]
    assert "dop_cnr_after" not in measured(out, "a", "computed")


def test_json_and_mask_label_alike_and_the_rest_is_ignored(source, out):
    for seed, name in enumerate(("drawn", "masked", "bare", "empty")):
        save(source / f"{name}.png", leaf_mosaic(seed))
    annotate(source / "drawn.json", "stale\\name.png", spore=SPORE, leaf=LEAF)
    annotate(source / "empty.json")
    save(source / "masked_mask.png", painted())
    ingest(source, out, tile=32)
    ingest(source, out)
    assert_is_annotated(out, "drawn")
    assert_is_annotated(out, "masked")
    assert manifest(out)["mask_classes"] == ["background", "leaf", "spore"]
    for name in ("bare", "empty"):
        mask = assembled(out, name)[1]
        assert set(np.unique(mask)) == {0, 255}
        assert (mask[LEAF] == 255).all()
        assert captures(out).mask_origin[name] == "automatic"


def test_the_first_annotation_turns_cached_leaves_to_ignore(source, out):
    for seed, name in enumerate("ab"):
        save(source / f"{name}.png", leaf_mosaic(seed))
    ingest(source, out, tile=32)
    annotate(source / "a.json", leaf=LEAF, spore=SPORE)
    ingest(source, out, tile=32)
    assert (assembled(out, "b")[1][INSIDE] == 255).all()


def test_other_json_is_no_annotation_but_a_damaged_one_rejects(source, out):
    for seed, name in enumerate("ab"):
        save(source / f"{name}.png", leaf_mosaic(seed))
    (source / "a.json").write_text('{"exposure_us": 900}')
    ingest(source, out)
    assert statuses(out)["a.json"] == "ignored"
    assert (assembled(out, "b")[1][LEAF] == 1).all()
    (source / "b.json").write_text('{"version": "5.')
    assert "b.json: is cut short" in reasons(ingest(source, out, drop_missing=True))


@pytest.mark.parametrize("as_mask", [False, True])
def test_lesions_alone_lie_on_the_automatic_leaf(source, out, as_mask):
    save(source / "a.png", leaf_mosaic())
    if as_mask:
        save(source / "a_mask.png", painted(0, 255))
    else:
        annotate(source / "a.json", spore=SPORE)
    ingest(source, out, label_map="255=spore")
    np.testing.assert_array_equal(assembled(out, "a")[1][LEAF], painted()[LEAF])
    assert list(captures(out)["flags"]["a"]) == ["automatic_leaf"]


@pytest.mark.parametrize(
    ("write", "reason"),
    [
        (lambda to: save(to / "a_mask.png", painted(1, 7)), "holds 7"),
        (lambda to: save(to / "a_mask.png", painted()[::2, ::2]), "48 x 32 pixels"),
        (lambda to: annotate(to / "a.json", shape=(32, 48), leaf=LEAF), "48 x 32 pixels"),
        (lambda to: annotate(to / "a.json", spores=SPORE), "nearest: 'spore'"),
        (lambda to: annotate(to / "a.json", "good.png", leaf=LEAF), "was drawn on good"),
        (lambda to: [annotate(to / f"a{end}.json") for end in ("", ".preview-dop")], "two label"),
    ],
)
def test_doubtful_labels_reject_their_capture(source, out, write, reason):
    save(source / "good.png", leaf_mosaic(1))
    save(source / "a.png", leaf_mosaic(2))
    write(source)
    assert reason in reasons(ingest(source, out))
    assert list(captures(out).index) == ["good"]


@pytest.mark.parametrize(("bits", "top"), [(8, 255), (12, 4094), (16, 65504)])
@pytest.mark.parametrize(
    ("demosaic", "spoilt"),
    [
        ("guided", np.s_[38:43, 59:64]),
        ("bilinear", np.s_[39:42, 60:63]),
        ("superpixel", np.s_[20, 30]),
    ],
)
def test_saturation_is_ignored_within_the_leaf(source, out, bits, top, demosaic, spoilt):
    for name, place in {"leaf": (40, 61), "cloth": (4, 4)}.items():
        pixels = leaf_mosaic(bits=bits)
        pixels[place] = top
        save(source / f"{name}.png", pixels)
        save(source / f"{name}_mask.png", painted())
    ingest(source, out, demosaic=demosaic)
    expected = painted()[::2, ::2] if demosaic == "superpixel" else painted()
    np.testing.assert_array_equal(assembled(out, "cloth")[1], expected)
    expected[spoilt] = 255
    np.testing.assert_array_equal(assembled(out, "leaf")[1], expected)
    assert captures(out)["flags"].map(list).to_dict() == {"cloth": [], "leaf": ["saturated"]}


@pytest.mark.parametrize("shape", [(96, 128), (300, 402), (1024, 1030)])
def test_the_automatic_mask_matches_the_simulated_leaves(tmp_path, shape):
    for name, annotated in {"truth": True, "found": False}.items():
        write_polar_frames(tmp_path / name, 1, shape, annotated=annotated)
        ingest(tmp_path / name, tmp_path / f"{name}_out", channels="s0")
    truth, found = (assembled(tmp_path / f"{n}_out", "leaf001")[1] > 0 for n in ("truth", "found"))
    assert (truth & found).sum() / (truth | found).sum() > 0.95


@pytest.mark.parametrize("demosaic", ["guided", "superpixel"])
def test_previews_line_up_with_the_frame(source, tmp_path, demosaic):
    save(source / "day1/a.raw", leaf_mosaic())
    options = ["--width", 96, "--height", 64, "--demosaic", demosaic]
    assert preview(source, "--out", tmp_path / "seen", *options).exit_code == 0
    intensity, dop, aop = (
        cv2.imread(str(tmp_path / f"seen/day1/a.preview-{name}.png"))
        for name in ("intensity", "dop", "aop")
    )
    assert intensity.shape == dop.shape == aop.shape == (*SHAPE, 3)
    assert ((intensity[..., 1] > 170) != (painted() > 0)).sum() <= 4
    assert cv2.cvtColor(aop, cv2.COLOR_BGR2HSV)[30, 40, 0] == pytest.approx(30, abs=2)
    np.testing.assert_allclose(dop[30, 40], (81, 209, 122), atol=12)  # viridis at 0.8


def test_previews_are_never_frames(source, out):
    save(source / "a.png", leaf_mosaic())
    save(source / "black.png", np.zeros(SHAPE, np.uint8))
    for _ in range(2):
        assert "2 of 2 captures" in preview(source).output
    assert not ingest(source, out).rejected
    for index, path in enumerate(sorted(source.glob("*.preview-*"))):
        path.rename(source / f"renamed{index}.png")
    assert len(ingest(source, out).rejected) == 6
    assert list(captures(out).index) == ["a", "black"]


@pytest.mark.parametrize(
    ("place", "image_path"),
    [
        ("day1/a.preview-dop.json", "a.preview-dop.png"),
        ("day1/a.json", "..\\..\\seen\\a.preview-intensity.png"),
        ("day1/mine.json", "a.preview-aop.png"),
        ("seen/day1/a.preview-intensity.json", "a.preview-intensity.png"),
        ("labels/x.json", "../day1/a.png"),
    ],
)
def test_a_previews_json_finds_its_frame(source, out, place, image_path):
    save(source / "day1/a.png", leaf_mosaic(1))
    save(source / "day2/a.png", leaf_mosaic(2))
    annotate(source / place, image_path, leaf=LEAF, spore=SPORE)
    assert not ingest(source, out).rejected
    assert_is_annotated(out, "day1/a")
    assert captures(out).mask_origin["day2/a"] == "automatic"


def test_labels_of_no_frame_or_of_two_are_rejected(source, out):
    save(source / "day1/a.png", leaf_mosaic(1))
    save(source / "day2/a.png", leaf_mosaic(2))
    annotate(source / "labels/a.preview-dop.json", "a.preview-dop.png", leaf=LEAF)
    annotate(source / "b.json", "../../b.png", leaf=LEAF)
    found = reasons(ingest(source, out))
    assert "could belong to day1/a, day2/a" in found
    assert "b.json: labels no frame" in found


def test_one_file_brings_its_labels_and_nothing_else(source, out):
    for seed, name in enumerate(("a", "a2")):
        save(source / f"{name}.png", leaf_mosaic(seed))
        annotate(source / f"{name}.preview-dop.json", leaf=LEAF, spore=SPORE)
    ingest(source / "a.png", out)
    assert statuses(out) == {"a.png": "used", "a.preview-dop.json": "used"}


def test_preview_goes_on_past_a_bad_frame(source):
    save(source / "a.jpg", leaf_mosaic())
    assert preview(source).exit_code == 1
    save(source / "b.png", leaf_mosaic())
    result = preview(source)
    assert (result.exit_code, len(list(source.glob("*.preview-*")))) == (3, 3)
    assert "a.jpg: is a JPEG" in result.output


def test_an_excluded_frame_takes_its_labels_along(source, out):
    for seed, name in enumerate("ab"):
        save(source / f"{name}.png", leaf_mosaic(seed))
    annotate(source / "a.json", leaf=LEAF)
    ingest(source, out, exclude="a.png")
    assert statuses(out) == {"a.json": "ignored", "a.png": "excluded", "b.png": "used"}


def test_a_drawn_leaf_stays_as_drawn_without_the_automatic_mask(source, out):
    save(source / "a.png", leaf_mosaic())
    annotate(source / "a.json", leaf=LEAF, spore=SPORE)
    ingest(source, out, leaf_mask="none", tile=16)
    assert_is_annotated(out, "a")
    assert assembled(out, "a")[0][..., 0].all()


def test_a_black_and_white_mask_outlines_the_leaf_and_gives_no_severity(source, out):
    save(source / "a.png", leaf_mosaic())
    save(source / "a_mask.png", painted(255, 255))
    ingest(source, out, tile=16)
    assert np.array_equal(assembled(out, "a")[1], painted(1, 1))
    assert captures(out).severity_pct.isna().all()
