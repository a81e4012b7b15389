import io
import struct
import tarfile

import cv2
import numpy as np
import pytest
import tifffile
from kit import (
    LEAF_BOX,
    assembled,
    captures,
    leaf_frames,
    manifest,
    measured,
    reasons,
    statuses,
    write_leaf,
    write_leaves,
)

from pm_ingest import IngestError, ingest
from pm_ingest.instruments.fluorcam.simulator import simulate_fluorescing_leaf

RATIOS = [0.8, 2.0, 0.3]


def fimg(frame):
    return struct.pack("<2i", *frame.shape[::-1]) + frame.astype("<f4").tobytes()


def dumm(frame):
    return struct.pack("<4i", *frame.shape[::-1], 16, 2) + frame.astype("<u2").tobytes()


SAVERS = {
    "leaf_{}.tif": tifffile.imwrite,
    "leaf-{}.TIFF": lambda path, frame: tifffile.imwrite(path, frame, byteorder=">"),
    "leaf/{}.tif": lambda path, frame: tifffile.imwrite(path, frame, compression="lzw"),
    "leaf_{}.tiff": lambda path, frame: tifffile.imwrite(path, frame.astype(np.float32)),
    "leaf_{}.png": lambda path, frame: cv2.imwrite(str(path), frame),
    "leaf-FcParamImage-{}.fimg": lambda path, frame: path.write_bytes(fimg(frame)),
    "leaf_{}.dumm": lambda path, frame: path.write_bytes(dumm(frame)),
}


def assert_leaf_has(out, values):
    image, mask = assembled(out, "leaf")
    assert mask[LEAF_BOX].all()
    assert mask.sum() == mask[LEAF_BOX].size
    assert np.allclose(image[LEAF_BOX], values, rtol=1e-6)
    assert not image[mask == 0].any()


@pytest.mark.parametrize("name", SAVERS)
def test_every_frame_format_gives_the_same_ratios(source, out, name):
    for parameter, frame in leaf_frames().items():
        path = source / name.format(parameter)
        path.parent.mkdir(exist_ok=True)
        SAVERS[name](path, frame)
    assert ingest("fluorcam", source, out=out, tile=32).channels == ["qy_max", "rfd", "y_no"]
    assert_leaf_has(out, RATIOS)


@pytest.mark.parametrize("entries", [256, 65536])
def test_counts_saved_with_a_display_table_stay_counts(source, out, entries):
    for parameter, frame in leaf_frames().items():
        # tifffile writes no table for grey pixels, so tag 321 is renamed to 320, ColorMap.
        saved, table = io.BytesIO(), (321, "H", 3 * entries, [7] * (3 * entries), True)
        tifffile.imwrite(saved, frame, byteorder=">", metadata=None, extratags=[table])
        data = saved.getvalue().replace(b"\x01\x41\x00\x03", b"\x01\x40\x00\x03", 1)
        (source / f"leaf_{parameter}.tif").write_bytes(data)
    ingest("fluorcam", source, out=out, tile=32)
    assert_leaf_has(out, RATIOS)


@pytest.mark.parametrize("suffix", [".tar", ".tif"])
def test_a_sequence_averages_the_frames_that_the_user_names(source, out, suffix):
    frames = leaf_frames()
    fo = [leaf_frames(Fo=level)["Fo"] for level in (1500, 2500) * 4]
    sequence = [*fo, frames["Fm"], frames["Fp"], frames["Ft_Lss"]]
    if suffix == ".tif":
        tifffile.imwrite(source / "leaf.tif", np.stack(sequence), photometric="minisblack")
    else:
        with tarfile.open(source / "leaf.tar", "w") as archive:
            members = {f"../run/frame{n + 1}.dumm": dumm(f) for n, f in enumerate(sequence)}
            for name, data in sorted((members | {"protocol.txt": b"text"}).items()):
                member = tarfile.TarInfo(name)
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    with pytest.raises(IngestError, match=r"11 frames.*--frames"):
        ingest("fluorcam", source, out=out)
    ingest("fluorcam", source, out=out, tile=32, frames="Fo=1-8,Fm=9,Fp=10,Ft=11")
    assert_leaf_has(out, RATIOS)
    assert not (source.parent / "run").exists()


def test_a_shared_dark_frame_is_subtracted_and_joins_nothing(source, out):
    for seed, name in enumerate(("leaf", "other")):
        for parameter, frame in leaf_frames(seed).items():
            tifffile.imwrite(source / f"{name}_{parameter}.tif", frame + 500)
    tifffile.imwrite(source / "dark.tif", np.full((64, 96), 500, np.uint16))
    ingest("fluorcam", source, out=out, tile=32)
    assert_leaf_has(out, RATIOS)
    assert captures(out).group_id.nunique() == 2


def test_a_shared_dark_frame_that_fits_one_capture_ill_is_named_for_that_one(source, out):
    write_leaf(source / "leaf")
    write_leaf(source / "wider", 1, shape=(64, 128))
    tifffile.imwrite(source / "dark.tif", np.zeros((64, 96), np.uint16))
    summary = ingest("fluorcam", source, out=out, tile=32)
    assert list(captures(out).index) == ["leaf"]
    assert {row["capture_id"] for row in summary.faults} == {"wider"}
    assert all("dark" in row["path"] + row["reason"] for row in summary.faults)


def test_an_exported_parameter_image_outranks_the_formula(source, out):
    write_leaf(source / "leaf")
    (source / "leaf_Fv_Fm.fimg").write_bytes(fimg(np.full((64, 96), 0.75)))
    ingest("fluorcam", source, out=out, tile=32)
    assert_leaf_has(out, [0.75, 2.0, 0.3])


def test_default_channels_are_those_most_captures_give_and_then_stay(source, out):
    write_leaf(source / "a", 1, only=("Fo", "Fm"))
    write_leaf(source / "b", 2, only=("Fo", "Fm"))
    write_leaf(source / "c", 3)
    assert ingest("fluorcam", source, out=out, tile=32).channels == ["qy_max"]
    write_leaves(source, range(4, 9))
    assert ingest("fluorcam", source, out=out, tile=32).channels == ["qy_max"]


def test_a_capture_that_lacks_a_channel_is_rejected_by_name(source, out):
    write_leaves(source, [1, 2])
    write_leaf(source / "short", 3, only=("Fo", "Fm", "Ft_Lss"))
    summary = ingest("fluorcam", source, out=out, tile=32)
    assert "cannot give channel rfd: it lacks Fp" in reasons(summary)
    assert summary.captures == 2


def test_other_channels(source, out):
    write_leaf(source / "leaf", Fm_Lss=4000)
    ingest("fluorcam", source, out=out, tile=32, channels="fm,npq")
    assert manifest(out)["channel_units"] == ["counts", "ratio"]
    assert np.allclose(assembled(out, "leaf")[0][LEAF_BOX], [10000, 1.5])


def test_a_given_mask_is_used_as_it_is(source, out):
    write_leaf(source / "leaf")
    given = np.zeros((64, 96), np.uint8)
    given[25:40, 10:50] = 255
    cv2.imwrite(str(source / "leaf_mask.png"), given)
    ingest("fluorcam", source, out=out, tile=32, min_foreground=0)
    assert np.array_equal(assembled(out, "leaf")[1], given // 255)
    assert captures(out).mask_origin["leaf"] == "annotated"


@pytest.mark.parametrize(("seed", "severity"), [(1, 0), (2, 30), (3, 75)])
def test_the_mask_keeps_mildew_and_has_no_false_rim(source, out, seed, severity):
    leaf = simulate_fluorescing_leaf(seed, severity, (384, 512))
    for name, frame in leaf.frames.items():
        tifffile.imwrite(source / f"leaf_{name}.tif", frame)
    ingest("fluorcam", source, out=out, min_foreground=0)
    image, mask = assembled(out, "leaf")
    assert (mask & leaf.mask).sum() / (mask | leaf.mask).sum() > 0.95
    assert image[..., 0].max() < leaf.qy_max.max() + 0.02
    true_mean = leaf.qy_max[leaf.mask > 0].mean()
    assert measured(out, "leaf", "computed")["QY_max"] == pytest.approx(true_mean, abs=0.005)


def test_flags(source, out):
    write_leaves(source, range(8))
    write_leaf(source / "saturated", 10, Fm=65535, Fo=13000)
    write_leaf(source / "weak", 11, Fp=11000)
    write_leaf(source / "empty", 12, Fo=10, Fm=10, Fp=10, Ft_Lss=10)
    for name, frame in leaf_frames(13).items():
        frame[:, 40:55] = 5
        tifffile.imwrite(source / f"two_{name}.tif", frame)
    assert ingest("fluorcam", source, out=out, tile=32).flags == {
        "saturated": ["saturated"],
        "weak_pulse": ["weak"],
        "no_leaf": ["empty"],
        "no_tiles": ["empty"],
        "several_leaves": ["two"],
        "outlier": ["saturated"],
    }


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("bad_Fm.dumm", dumm(np.ones((64, 96)))[:-100], "header"),
        ("bad_Fm.dumm", dumm(np.ones((60, 96))), "unequal size"),
        ("bad_Fm.dumm", struct.pack("<4i", 10**6, 10**6, 16, 2), "limit"),
        ("bad_Fm.fimg", struct.pack("<2i", -5, 10), "impossible size"),
        ("bad_Fm.png", cv2.imencode(".png", np.ones((64, 96), np.uint8))[1].tobytes(), "bit depth"),
        ("bad_Fm.tif", b"", "empty"),
    ],
    ids=["truncated", "size", "huge", "negative", "depth", "empty"],
)
def test_a_bad_frame_rejects_its_capture_with_the_cause(source, out, name, data, cause):
    write_leaf(source / "good")
    write_leaf(source / "bad", 1, only=("Fo", "Fp", "Ft_Lss"))
    (source / name).write_bytes(data)
    summary = ingest("fluorcam", source, out=out, tile=32)
    assert cause in reasons(summary)
    assert (statuses(out)[name], list(captures(out).index)) == ("rejected", ["good"])


def test_values_that_are_not_numbers_never_reach_a_tile(source, out):
    ratio = np.full((64, 96), np.nan, np.float32)
    ratio[LEAF_BOX] = 0.7
    ratio[30, 30] = np.inf
    (source / "leaf_QY_max.fimg").write_bytes(fimg(ratio))
    ingest("fluorcam", source, out=out, tile=32)
    image, mask = assembled(out, "leaf")
    assert np.isfinite(image).all()
    assert (mask[30, 30], np.count_nonzero(mask == 1)) == (255, mask[LEAF_BOX].size - 1)
