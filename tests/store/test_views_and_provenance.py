"""A view holds its own leaves alone, and a manifest vouches for itself and for the pixels."""

import json
import shutil

import cv2
import pytest
from kit import captures, latest, manifest, run, write_leaves, write_scores

from pm_ingest import ingest, open_dataset
from pm_ingest.stages import process


@pytest.fixture
def build(source, out, tmp_path):
    sheet = write_scores(tmp_path / "s.csv", {n: (2.5, 12.5)[n % 2] for n in range(12)})
    write_leaves(source, range(12))
    return lambda **options: ingest("fluorcam", source, out=out, sheet=sheet, tile=32, **options)


def test_captures_and_measurements_follow_the_view(build, out):
    build()
    everyone, train = captures(out), open_dataset(out, "train")
    in_train = set(everyone.index[everyone.split == "train"])
    assert set(train.captures.capture_id) == set(train.measurements.capture_id) == in_train
    assert set(train.fold(1)[1].captures.capture_id) == set(everyone.index[everyone.fold == 1])
    assert len(train.table("captures")) == 12


def test_a_fold_keeps_originals_only(build, out):
    build(augment="geometric")
    assert open_dataset(out, "train").fold(0)[0].tiles.augmentation.notna().any()
    taught, _ = open_dataset(out, "train", originals_only=True).fold(0)
    assert taught.tiles.augmentation.isna().all()


@pytest.mark.parametrize("key", ["labels", "channels", "mask_classes"])
def test_verify_notices_an_edited_manifest(build, out, key):
    build()
    keys = manifest(out)
    (latest(out) / "manifest.json").write_text(json.dumps(keys | {key: keys[key][::-1]}))
    checked = run("verify", out)
    assert checked.returncode == 1
    assert "manifest.json: missing or changed" in checked.stdout


def test_diff_shows_when_only_libraries_and_pixels_differ(build, out, monkeypatch):
    first = build()
    assert manifest(out)["libraries"]["opencv"] == cv2.__version__
    shutil.rmtree(out / "cache")
    write_shard = process.write_shard

    def rounding_otherwise(root, count, images, *rest):
        return write_shard(root, count, (image * 1.001 for image in images), *rest)

    monkeypatch.setattr(cv2, "__version__", "99.0")
    monkeypatch.setattr(process, "write_shard", rounding_otherwise)
    second = build()
    assert (second.version, second.fingerprint) == (2, first.fingerprint)
    said = run("diff", out).stdout
    assert "Only the pixels differ" in said
    assert "-> 99.0" in said
