"""What every instrument must do, as tests for pytest. A plugin runs them on its own simulator:

from pm_ingest.testing import InstrumentContract

class TestWalz(InstrumentContract):
    instrument = "walz"
"""

import gc
import json
import shutil
import tracemalloc
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pytest

from pm_ingest import Summary, ingest, open_dataset
from pm_ingest.export import export_dataset
from pm_ingest.imaging.arrays import BACKGROUND, IGNORE
from pm_ingest.instruments.registry import simulate, simulated_options
from pm_ingest.report import write_report
from pm_ingest.stages.prelabels import write_prelabel
from pm_ingest.store.overviews import read_overview
from pm_ingest.store.records import CaptureRow, FileRow, ShardRow, TileRow
from pm_ingest.store.verify import verify_version
from pm_ingest.store.versions import Version, open_version

COUNT, SHAPE, TILE = 6, (240, 320), 64
_LEAST_BYTES_OF_PIXELS = 15_000


class Trial(NamedTuple):
    source: Path
    version: Version
    summary: Summary


def _contents(folder: Path) -> dict[str, bytes]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def _statuses(version: Version) -> dict[str, str]:
    return {row.path: row.status for row in version.rows(FileRow)}


class InstrumentContract:
    instrument: ClassVar[str]

    @classmethod
    def ingest(cls, source: Path, out: Path, **options: Any) -> Summary:
        return ingest(
            cls.instrument, source, out=out, tile=TILE, **simulated_options(source), **options
        )

    @pytest.fixture(scope="class")
    @classmethod
    def trial(cls, tmp_path_factory: pytest.TempPathFactory) -> Trial:
        folder = tmp_path_factory.mktemp(cls.instrument)
        source = folder / "source"
        simulate(cls.instrument, source, count=COUNT, shape=SHAPE)
        (source / "notes.docx").write_bytes(b"not a capture")
        before = _contents(source)
        summary = cls.ingest(source, folder / "dataset")
        assert _contents(source) == before
        return Trial(source, open_version(folder / "dataset"), summary)

    def test_every_file_has_a_status(self, trial: Trial) -> None:
        found = _statuses(trial.version)
        assert found.keys() == _contents(trial.source).keys()
        assert found.pop("notes.docx") == "ignored"
        assert set(found.values()) == {"used"}
        assert (trial.summary.captures, trial.summary.exit_status) == (COUNT, 0)

    def test_plain_numpy_opens_finite_tiles_of_the_declared_layout(self, trial: Trial) -> None:
        declared, tiles = trial.version.manifest, trial.version.rows(TileRow)
        assert len({tile.capture_id for tile in tiles}) == COUNT
        for shard in {tile.shard for tile in tiles}:
            with np.load(trial.version.root / shard, allow_pickle=False) as arrays:
                image, mask = arrays["image"], arrays["mask"]
            count = sum(tile.shard == shard for tile in tiles)
            assert image.shape == (count, TILE, TILE, len(declared.channels))
            assert image.dtype == (np.uint8 if declared.is_rgb else np.float32)
            assert np.isfinite(image).all()
            assert mask.dtype == np.uint8
            assert set(np.unique(mask)) <= {*range(len(declared.mask_classes)), IGNORE}
        assert verify_version(trial.version) == []

    def test_leaves_arrive_whole(self, trial: Trial) -> None:
        assert all((row.kept_share or 0) >= 0.97 for row in trial.version.rows(CaptureRow))

    def test_channel_statistics_are_those_of_train_foreground(self, trial: Trial) -> None:
        on_leaves = {}  # by place, since tiles may overlap
        for tile in open_dataset(trial.version.root, "train"):
            for row, col in np.argwhere(~np.isin(tile["mask"], (BACKGROUND, IGNORE))).tolist():
                place = tile["capture_id"], tile["row"] + row, tile["col"] + col
                on_leaves[place] = tile["image"][row, col]
        pixels, declared = np.array(list(on_leaves.values()), float), trial.version.manifest
        assert declared.channel_std == pytest.approx(pixels.std(axis=0), rel=1e-3)
        assert declared.channel_mean == pytest.approx(pixels.mean(axis=0), rel=1e-3)

    def test_another_place_and_worker_count_give_the_same_dataset(
        self, trial: Trial, tmp_path: Path
    ) -> None:
        moved = shutil.copytree(trial.source, tmp_path / "moved", copy_function=shutil.copyfile)
        again = self.ingest(moved, tmp_path / "dataset", workers=1)
        assert again.fingerprint == trial.summary.fingerprint
        assert open_version(tmp_path / "dataset").rows(ShardRow) == trial.version.rows(ShardRow)

    @pytest.mark.parametrize("leaves", [None, "auto"])
    def test_no_pixels_are_left_for_the_cycle_collector(
        self, trial: Trial, tmp_path: Path, leaves: str | None
    ) -> None:
        """The command collects seldom, so pixels in a cycle would make memory grow."""
        self.ingest(trial.source, tmp_path, leaves=leaves, dry_run=True)  # imports are no pixels
        gc.disable()
        tracemalloc.start()
        try:
            self.ingest(trial.source, tmp_path, leaves=leaves)
            sizes = [trace.size for trace in tracemalloc.take_snapshot().traces]
        finally:
            tracemalloc.stop()
            gc.enable()
        assert sum(size > _LEAST_BYTES_OF_PIXELS for size in sizes) < COUNT

    def test_its_frames_can_be_cut_into_leaves(self, trial: Trial, tmp_path: Path) -> None:
        self.ingest(trial.source, tmp_path, leaves="auto")
        version = open_version(tmp_path)
        firsts = {f"{row.capture_id}/1" for row in trial.version.rows(CaptureRow) if row.height_px}
        assert firsts <= {tile.capture_id for tile in version.rows(TileRow)}
        assert verify_version(version) == []

    def test_each_capture_has_an_overview(self, trial: Trial) -> None:
        for row in (row for row in trial.version.rows(CaptureRow) if row.height_px):
            overview = read_overview(trial.version.root / (row.overview or ""))
            assert overview
            assert overview.frame_shape == (row.height_px, row.width_px)
            assert overview.picture[overview.mask > 0].any()

    @pytest.mark.parametrize("leaves", [None, "auto"])
    def test_a_corrected_prelabel_replaces_the_mask(
        self, trial: Trial, tmp_path: Path, leaves: str | None
    ) -> None:
        self.ingest(trial.source, tmp_path, leaves=leaves)
        first = open_version(tmp_path)
        name = first.rows(TileRow)[0].capture_id
        path = write_prelabel(first, name, tmp_path / "corrections")
        assert self.ingest(trial.source, tmp_path, leaves=leaves).status == "up_to_date"
        drawing = json.loads(path.read_bytes())
        leaf = drawing["shapes"][0]
        drawing["shapes"] = [
            leaf,
            leaf | {"label": first.manifest.recipe.get("classes", ["lesion"])[-1]},
        ]
        path.write_text(json.dumps(drawing))
        self.ingest(trial.source, tmp_path, leaves=leaves)
        before, after = (version.rows(CaptureRow) for version in (first, open_version(tmp_path)))
        (row,) = (row for row in after if row.capture_id == name)
        overview = read_overview(tmp_path / (row.overview or ""))
        assert overview
        assert (row.mask_origin, set(np.unique(overview.mask)) - {IGNORE}) == ("annotated", {0, 2})
        assert [row.content for row in after] == [row.content for row in before]

    def test_a_rerun_reuses_everything(self, trial: Trial) -> None:
        again = self.ingest(trial.source, trial.version.root)
        assert (again.status, again.version, again.reused) == ("up_to_date", 1, COUNT)

    def test_a_truncated_file_rejects_its_capture_alone(self, trial: Trial, tmp_path: Path) -> None:
        damaged = shutil.copytree(trial.source, tmp_path / "damaged")
        name, data = max(_contents(damaged).items(), key=lambda file: len(file[1]))
        (damaged / name).write_bytes(data[: len(data) * 3 // 7])
        assert self.ingest(damaged, tmp_path / "dataset").exit_status == 3
        version = open_version(tmp_path / "dataset")
        assert _statuses(version)[name] == "rejected"
        assert sum(bool(row.height_px) for row in version.rows(CaptureRow)) == COUNT - 1

    def test_geometric_augmentation_adds_train_tiles_only(
        self, trial: Trial, tmp_path: Path
    ) -> None:
        self.ingest(trial.source, tmp_path, augment="geometric", copies=2, split="1:1")
        tiles = open_version(tmp_path).rows(TileRow)
        copies = [tile.split for tile in tiles if tile.augmentation]
        originals = [tile.split for tile in tiles if not tile.augmentation]
        assert copies == ["train"] * 2 * originals.count("train") != []

    def test_it_has_a_report_and_exports(self, trial: Trial, tmp_path: Path) -> None:
        page = write_report(trial.version, tmp_path / "report.html").read_text(encoding="utf-8")
        assert page.count("data:image/jpeg") >= COUNT
        export_dataset(trial.version.root, "voc", tmp_path / "voc")
        assert len(list(tmp_path.glob("voc/**/JPEGImages/*"))) == trial.summary.tiles
