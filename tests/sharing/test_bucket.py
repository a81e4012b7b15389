import itertools
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from kit import COMMAND, run
from sharing.leaves import grow, stored

from pm_ingest import DatasetError, IngestError, open_dataset
from pm_ingest.store.transfer import copy_dataset

pytestmark = pytest.mark.slow


def pixels(place):
    return np.stack([tile["image"] for tile in open_dataset(place, "all")])


def test_there_and_back(dataset, source, url, relay, tmp_path, cache):
    assert run("push", dataset, url).returncode == 0
    assert relay.requests[-1][1].endswith("v0001/manifest.json")
    grow(source, dataset, 6, push=url)
    assert len(relay.shards("PUT")) == 7
    assert copy_dataset(url, tmp_path / "back").versions == [1, 2]
    assert stored(tmp_path / "back") == stored(dataset)
    assert run("info", f"{url}@1").stdout.startswith(f"{url}: fluorcam, version 1 (latest: 2)")
    assert "is whole" in run("verify", url, "--all").stdout
    written = (path for root in (dataset, cache) for path in root.rglob("*") if path.is_file())
    assert not any(b"dummy-" in path.read_bytes() for path in written)


@pytest.mark.parametrize("moment", [".npz", "tiles.parquet", "manifest.json"])
def test_a_killed_push_shows_nothing_and_resumes(dataset, url, relay, tmp_path, moment):
    count = itertools.count()

    def kill(method, path):
        if path.endswith(moment) and (moment != ".npz" or next(count) >= 3):
            pusher.kill()
            return "drop"
        return None

    relay.fault = kill
    with subprocess.Popen([*COMMAND, "push", dataset, url]) as pusher:
        assert pusher.wait() != 0
    relay.fault = lambda method, path: None
    with pytest.raises(DatasetError, match="no dataset here"):
        open_dataset(url, "all")
    assert copy_dataset(dataset, url).shards <= 3
    copy_dataset(url, tmp_path / "back")
    assert stored(tmp_path / "back") == stored(dataset)


@pytest.mark.parametrize("fault", ["drop", "cut"])
def test_dropped_connections_are_ridden_out(dataset, url, relay, tmp_path, fault):
    seen = set()

    def at_first(*request):
        is_new = request not in seen and request[1].endswith((".npz", ".json"))
        seen.add(request)
        return fault if is_new else None

    relay.fault = at_first
    copy_dataset(dataset, url)
    copy_dataset(url, tmp_path / "back")
    assert stored(tmp_path / "back") == stored(dataset)


def test_of_two_pushers_one_wins(dataset, source, url, relay, tmp_path):
    copy_dataset(dataset, url)
    rival = shutil.copytree(dataset, tmp_path / "rival")
    grow(shutil.copytree(source, tmp_path / "rival source"), rival, 7)
    grow(source, dataset, 6)
    together = threading.Barrier(2, timeout=60)

    def meet(method, path):
        if method == "PUT" and path.endswith("v0002/captures.parquet"):
            together.wait()

    relay.fault = meet
    with ThreadPoolExecutor(2) as pool:
        pushes = {root: pool.submit(copy_dataset, root, url) for root in (dataset, rival)}
    (winner,) = (root for root, push in pushes.items() if not push.exception())
    (loser,) = pushes.keys() - {winner}
    assert "another push" in str(pushes[loser].exception())
    with pytest.raises(IngestError, match="diverged"):
        copy_dataset(loser, url)
    copy_dataset(url, tmp_path / "back")
    assert stored(tmp_path / "back") == stored(winner)


def test_a_store_that_would_overwrite_is_refused(dataset, url, relay):
    relay.fault = lambda method, path: "unconditional"
    with pytest.raises(IngestError, match="ignores conditional writes"):
        copy_dataset(dataset, url)


def test_a_missing_bucket_is_named(dataset, relay):
    with pytest.raises(IngestError, match="NoSuchBucket"):
        copy_dataset(dataset, "s3://no-such-bucket/trial")


def test_a_second_epoch_needs_no_network(dataset, url, relay):
    copy_dataset(dataset, url)
    view = open_dataset(url, "all")
    first = np.stack([tile["image"] for tile in view])
    assert len(relay.shards("GET")) == 6
    relay.stop()
    np.testing.assert_array_equal(next(view.batches(100))["image"], first)
    np.testing.assert_array_equal(pixels(url), pixels(dataset))
    assert run("verify", url).returncode == 1


def test_damage_is_mended_in_the_cache_and_refused_in_the_store(dataset, url, store, cache):
    copy_dataset(dataset, url)
    pixels(url)
    for path in cache.glob("*/files/*"):
        path.write_bytes(bytes(path.stat().st_size))
    np.testing.assert_array_equal(pixels(url), pixels(dataset))
    shard = next(item for item in store.objects.all() if item.key.endswith(".npz"))
    shard.put(Body=bytes(shard.size))
    assert f"{shard.key}: damaged" in run("verify", url).stdout
    shutil.rmtree(cache)
    with pytest.raises(DatasetError, match="damaged"):
        pixels(url)


@pytest.mark.torch
@pytest.mark.parametrize("start", ["fork", "spawn"][sys.platform == "win32" :])
def test_workers_share_a_small_cache(dataset, url, cache, monkeypatch, start):
    copy_dataset(dataset, url)
    limit = 2.5 * next(dataset.glob("shards/*/*")).stat().st_size
    monkeypatch.setenv("PM_INGEST_CACHE_GB", str(limit / 1e9))
    script = f"""
import sys, torch, pm_ingest
far, near = (pm_ingest.open_dataset(place, "all") for place in sys.argv[1:])
far[0]
loader = torch.utils.data.DataLoader(far, 2, num_workers=2, multiprocessing_context="{start}")
assert (torch.cat([b["image"] for b in loader]).numpy() == next(near.batches(100))["image"]).all()
"""
    subprocess.run([sys.executable, "-c", script, url, dataset], check=True, timeout=200)
    assert 0 < sum(path.stat().st_size for path in cache.glob("*/files/*")) <= limit
