"""Small datasets that the export tests share, and never change."""

import numpy as np
import pytest
from kit import table, write_leaf

from pm_ingest import ingest
from pm_ingest.instruments.labelme.simulator import write_annotated_photos
from pm_ingest.instruments.polar.simulator import write_polar_frames


@pytest.fixture(scope="session")
def fluorcam(tmp_path_factory):
    """Twenty scored leaves, each with its own QY_max, and one still unassigned."""
    folder = tmp_path_factory.mktemp("fluorcam")
    for number in range(21):
        write_leaf(folder / "source/day 1" / f"leaf{number:02d}", number, Fo=2000 + 100 * number)
    rows = (f"leaf{number:02d},{2 if number % 2 else 50}\n" for number in range(20))
    (folder / "s.csv").write_text("sample,severity\n" + "".join(rows))
    options = {"sheet": folder / "s.csv", "tile": "24x32", "augment": "geometric"}
    ingest("fluorcam", folder / "source", out=folder / "d", **options)
    return folder / "d"


@pytest.fixture(scope="session")
def labelme(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelme")
    write_annotated_photos(folder / "source", 12, (120, 160))
    options = {"tile": 64, "overlap": 24, "augment": "segmentation", "compress": True}
    ingest("labelme", folder / "source", out=folder / "d", **options)
    return folder / "d"


@pytest.fixture(scope="session")
def uneven(tmp_path_factory):
    """Whole polarization frames, of two sizes."""
    folder = tmp_path_factory.mktemp("uneven")
    write_polar_frames(folder / "source/wide", 2, (64, 96))
    write_polar_frames(folder / "source/tall", 2, (80, 72), seed=1)
    (folder / "s.csv").write_text(
        "capture,split\nwide/leaf001,train\ntall/leaf001,train\nwide/leaf002,val\ntall/leaf002,val\n"
    )
    ingest("polar", folder / "source", out=folder / "d", tile=0, sheet=folder / "s.csv")
    return folder / "d"


@pytest.fixture
def dataset(request):
    """One of the above, by indirect parametrisation."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def stored_tiles():
    """Reads a split's (row, image, mask) with pandas and NumPy alone."""

    def read(dataset, split):
        tiles = table(dataset, "tiles")
        for row in tiles[tiles.split == split].to_dict("records"):
            with np.load(dataset / row["shard"]) as shard:
                yield row, shard["image"][row["index"]], shard["mask"][row["index"]]

    return read


@pytest.fixture
def hf(tmp_path, monkeypatch):
    """`datasets.load_dataset`, offline and with a cache of its own."""
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    return lambda *names, **options: datasets.load_dataset(
        *map(str, names), cache_dir=str(tmp_path / "hf"), **options
    )
