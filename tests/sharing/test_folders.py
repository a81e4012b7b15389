import shutil

import pytest
from kit import FIXTURES, latest, manifest, run
from sharing.leaves import grow, stored

from pm_ingest import DatasetError, IngestError, UsageError, open_dataset
from pm_ingest.instruments.recipe_file import load_recipe
from pm_ingest.store.prune import prune_dataset
from pm_ingest.store.transfer import copy_dataset


def test_only_what_is_missing_travels(dataset, source, tmp_path):
    assert run("push", dataset, tmp_path / "copy").stdout.startswith("Copied version 1 to")
    grow(source, dataset, 6)
    done = copy_dataset(dataset, (tmp_path / "copy").as_uri())
    assert (done.versions, done.shards) == ([2], 1)
    assert stored(tmp_path / "copy") == stored(dataset)
    assert "up to date" in run("pull", dataset, tmp_path / "copy").stdout


def test_format_1_travels_as_it_is(tmp_path):
    copy_dataset(FIXTURES / "format-1", tmp_path / "copy")
    assert stored(tmp_path / "copy") == stored(FIXTURES / "format-1")


def test_one_version_can_be_chosen(dataset, source, tmp_path):
    grow(source, dataset, 6)
    assert copy_dataset(f"{dataset}@1", tmp_path / "copy").versions == [1]
    assert open_dataset(tmp_path / "copy", "all").version == 1


def test_a_diverged_history_is_refused(dataset, source, tmp_path):
    copy_dataset(dataset, tmp_path / "theirs")
    grow(shutil.copytree(source, tmp_path / "their source"), tmp_path / "theirs", 7)
    grow(source, dataset, 6)
    before = stored(tmp_path / "theirs")
    with pytest.raises(IngestError, match="versions 2 differ"):
        copy_dataset(dataset, tmp_path / "theirs")
    grow(source, dataset, 8)
    prune_dataset(dataset, 1)
    with pytest.raises(IngestError, match="share no version"):
        copy_dataset(dataset, tmp_path / "theirs")
    assert stored(tmp_path / "theirs") == before


def test_a_pruned_dataset_is_still_pushed(dataset, source, tmp_path):
    copy_dataset(dataset, tmp_path / "copy")
    grow(source, dataset, 6)
    prune_dataset(dataset, 1)
    assert copy_dataset(dataset, tmp_path / "copy").versions == [2]


def test_damage_does_not_spread(dataset, tmp_path):
    shard = next(dataset.glob("shards/*/*"))
    shard.write_bytes(shard.read_bytes()[::-1])
    with pytest.raises(DatasetError, match=f"{shard.name}: damaged"):
        copy_dataset(dataset, tmp_path / "copy")
    assert not list(tmp_path.glob("copy/versions/*"))


def test_a_failed_push_is_made_up_for(source, out, tmp_path):
    (tmp_path / "share").write_text("not mounted")
    with pytest.raises(IngestError, match="version 1 is published, but was not pushed"):
        grow(source, out, 1, 2, push=tmp_path / "share")
    failed = run("fluorcam", source, "--out", out, "--tile", 32, "--push", tmp_path / "share")
    assert failed.returncode == 1
    (tmp_path / "share").unlink()
    assert grow(source, out, push=tmp_path / "share").status == "up_to_date"
    assert latest(tmp_path / "share").name == "v0001"
    assert "push" not in manifest(out)["recipe"]


def test_a_recipes_folder_starts_at_the_recipe(tmp_path):
    (tmp_path / "r.toml").write_text("instrument = 'photos'\nsource = 'a'\npush = 'copy'")
    assert load_recipe(tmp_path / "r.toml").push == str(tmp_path / "copy")


@pytest.mark.parametrize(
    "url",
    [
        "s3://key:hush@bucket/trial",
        "s3://key:hu/sh+hush@bucket/trial@2",
        "S3://hush@bucket",
        "s3://bucket/trial?secret=hush",
        "https://key:hush@127.0.0.1/trial",
    ],
)
def test_credentials_in_an_address_are_refused_unprinted(dataset, source, url):
    for attempt in (
        lambda: copy_dataset(dataset, url),
        lambda: open_dataset(url, "all"),
        lambda: prune_dataset(url, 1),
        lambda: grow(source, dataset, push=url),
        lambda: grow(source, url),
    ):
        with pytest.raises(UsageError) as refusal:
            attempt()
        assert "hush" not in str(refusal.value)
