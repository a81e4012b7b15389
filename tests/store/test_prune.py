import itertools
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from kit import COMMAND, places, run, table, write_leaf, write_leaves

from pm_ingest import DatasetError, UsageError, ingest, open_dataset
from pm_ingest.store.prune import prune_dataset
from pm_ingest.store.verify import verify_version
from pm_ingest.store.versions import open_version, version_numbers
from pm_ingest.store.writing import writer_lock

OPTIONS = {"augment": "geometric", "split": "1", "folds": 0}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}


@pytest.fixture
def dataset(source, out):
    """Three versions of three leaves. The second has other tiles; the third, one other leaf."""
    for number in range(3):
        write_leaf(source / f"leaf0{number}", number, Fo=2000 + number)
    ingest("fluorcam", source, out=out, tile=16, **OPTIONS)
    ingest("fluorcam", source, out=out, tile=32, **OPTIONS)
    write_leaf(source / "leaf01", 1, Fo=3333)
    ingest("fluorcam", source, out=out, tile=32, **OPTIONS)
    (out / "reports").mkdir()
    for name in ("v0001", "v0002", "v0003", "mine"):
        (out / "reports" / f"{name}.html").write_text(name)
    return out


def test_only_what_the_kept_versions_use_stays(source, dataset):
    notes = dataset / "shards" / "00" / "notes.npz"
    notes.parent.mkdir(exist_ok=True)
    notes.touch()
    before = contents(dataset)
    done = prune_dataset(dataset, 1)
    after = contents(dataset)

    assert (done.deleted_versions, version_numbers(dataset)) == ([1, 2], [3])
    shards = {name for name in after if name.startswith("shards/")}
    assert shards == {*table(dataset, "tiles").shard, "shards/00/notes.npz"}
    assert sum(name.startswith("cache/") for name in after) == 6  # each leaf, and its copies
    assert sorted(path.stem for path in dataset.glob("reports/*")) == ["mine", "v0003"]
    assert done.bytes == sum(before.values()) - sum(after.values())
    assert verify_version(open_version(dataset)) == []
    again = ingest("fluorcam", source, out=dataset, tile=32, **OPTIONS)
    assert (again.status, again.reused, contents(dataset)) == ("up_to_date", 3, after)
    assert ingest("fluorcam", source, out=dataset, tile=16, **OPTIONS).version == 4
    assert verify_version(open_version(dataset)) == []


def test_every_kept_version_stays_whole(dataset):
    assert prune_dataset(dataset, 9).bytes == 0
    assert prune_dataset(dataset, 2).kept_versions == [2, 3]
    assert [verify_version(open_version(dataset, number)) for number in (2, 3)] == [[], []]


def test_a_dry_run_deletes_nothing_and_foretells_the_real_one(dataset):
    before = contents(dataset)
    foretold = json.loads(run("prune", dataset, "--keep", 1, "--dry-run", "--json").stdout)
    assert contents(dataset) == before
    done = json.loads(run("prune", dataset, "--keep", 1, "--json").stdout)
    assert done == foretold | {"dry_run": False}
    assert (done["cache_entries"], done["reports"]) == (8, 2)


def test_departed_samples_come_back_to_their_splits(source, out):
    ingest("fluorcam", write_leaves(source, range(20)), out=out, tile=32)
    first = places(out)
    for path in source.glob("leaf0*"):
        path.unlink()
    ingest("fluorcam", source, out=out, tile=32, drop_missing=True, seed=1)
    prune_dataset(out, 1)
    ingest("fluorcam", write_leaves(source, range(10)), out=out, tile=32, seed=2)
    assert places(out) == first


@pytest.mark.parametrize("damage", ["shard list", "shard"])
def test_nothing_is_deleted_while_a_kept_version_is_damaged(dataset, damage):
    if damage == "shard":
        (dataset / table(dataset, "shards").shard[0]).unlink()
    else:
        older = (dataset / "versions/v0001/shards.parquet").read_bytes()
        (dataset / "versions/v0003/shards.parquet").write_bytes(older)
    before = contents(dataset)
    with pytest.raises(DatasetError, match="othing was deleted"):
        prune_dataset(dataset, 1)
    assert contents(dataset) == before


def test_wrong_usage_touches_nothing(dataset, tmp_path):
    with pytest.raises(UsageError, match="latest version must stay"):
        prune_dataset(dataset, 0)
    with pytest.raises(UsageError, match="leave out @1"):
        prune_dataset(f"{dataset}@1", 1)
    with pytest.raises(DatasetError, match="no dataset here"):
        prune_dataset(tmp_path / "typo", 1)
    assert version_numbers(dataset) == [1, 2, 3]
    assert not (tmp_path / "typo").exists()


def test_a_shard_that_windows_holds_open_waits_for_the_next_prune(dataset, monkeypatch):
    held = dataset / open_version(dataset, 1).table("shards")["shard"][0].as_py()
    unlink = Path.unlink

    def refuse(path, **options):
        if path == held:
            raise PermissionError(13, "in use", str(path))
        unlink(path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", refuse)
        assert prune_dataset(dataset, 1).undeleted == [str(held)]
    assert prune_dataset(dataset, 1).shards == 1
    assert not held.exists()


@pytest.mark.parametrize("steps", [1, 2, 12, 15])
def test_an_interrupted_prune_harms_no_version_and_the_next_finishes(dataset, monkeypatch, steps):
    remaining = itertools.count(steps, -1)

    def counted(action):
        def act(path, *arguments, **options):
            if next(remaining) == 0:
                raise KeyboardInterrupt
            return action(path, *arguments, **options)

        return act

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        for name in ("replace", "unlink"):
            patch.setattr(Path, name, counted(getattr(Path, name)))
        prune_dataset(dataset, 1)
    assert not any(verify_version(open_version(dataset, n)) for n in version_numbers(dataset))
    prune_dataset(dataset, 1)
    assert len(list(dataset.glob("shards/*/*"))) == len(table(dataset, "shards"))


def test_prune_waits_for_a_writer(dataset):
    command = [*COMMAND, "prune", str(dataset), "--keep", "1"]
    with writer_lock(dataset):
        pruner = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        assert "Waiting for another run" in pruner.stderr.readline()
        assert version_numbers(dataset) == [1, 2, 3]
    assert "Deleted versions: 1, 2" in pruner.communicate(timeout=60)[0]


def test_a_pruner_beside_two_writers_and_a_reader(source, out):
    """Each writer's tile size orphans the other's shards, which it then wants back."""
    write_leaves(source, range(6))
    clean = {
        tile: ingest("fluorcam", source, out=out, tile=tile, **OPTIONS).fingerprint
        for tile in (16, 32)
    }

    def write(tile):
        return {
            ingest("fluorcam", source, out=out, tile=tile, **OPTIONS).fingerprint for _ in range(15)
        }

    def prune():
        while True:
            prune_dataset(out, 1)
            with writer_lock(out):
                assert verify_version(open_version(out)) == []
            if all(writer.done() for writer in writers):
                return

    def read():
        whole_passes = 0
        while not (whole_passes and pruner.done()):
            numbers = version_numbers(out)
            try:
                for tile in open_dataset(out, "train", version=numbers[-1]):
                    assert np.allclose(tile["image"][tile["mask"] == 1], (0.8, 2, 0.3))
                whole_passes += 1
            except DatasetError:
                assert numbers[-1] not in version_numbers(out), "only a pruned version may fail"

    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write, tile) for tile in clean]
        pruner = pool.submit(prune)
        reader = pool.submit(read)
    assert [writer.result() for writer in writers] == [{clean[16]}, {clean[32]}]
    pruner.result()
    reader.result()
    prune_dataset(out, 1)
    assert {name for name in contents(out) if name.startswith("shards/")} == {
        *table(out, "shards").shard
    }
