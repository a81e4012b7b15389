"""The page as a file."""

import base64
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from kit import run, table, write_leaf, write_leaves
from PIL import Image

import pm_ingest
from pm_ingest import DatasetError, UsageError, ingest
from pm_ingest.instruments.registry import instruments
from pm_ingest.report import pictures, thumbnails, write_report
from pm_ingest.report.attention import FLAG_MEANINGS
from pm_ingest.store.versions import open_version


@pytest.fixture
def dataset(source, out):
    for count in (1, 2):
        ingest("fluorcam", write_leaves(source, range(count)), out=out, tile=32)
    return out


def test_the_command_names_the_page_after_its_version(dataset, tmp_path):
    written = json.loads(run("report", f"{dataset}@1", "--json").stdout)
    assert Path(written["report"]) == dataset / "reports/v0001.html"
    assert run("report", dataset, "--out", tmp_path / "new/page.html").returncode == 0
    assert "version 2</title>" in (tmp_path / "new/page.html").read_text(encoding="utf-8")


def test_a_failure_leaves_the_earlier_page_as_it_was(dataset):
    page = write_report(open_version(dataset))
    before = page.read_bytes()
    (dataset / table(dataset, "tiles").shard[0]).write_bytes(b"cut short")
    with pytest.raises(DatasetError, match="missing or damaged"):
        write_report(open_version(dataset))
    assert page.read_bytes() == before
    assert list(page.parent.iterdir()) == [page]


def test_only_a_web_page_is_overwritten(dataset, tmp_path):
    (tmp_path / "scores.xlsx").write_text("a season's work")
    with pytest.raises(UsageError, match="no web page"):
        write_report(open_version(dataset), tmp_path / "scores.xlsx")


def test_a_pruned_predecessor_is_no_obstacle(dataset):
    shutil.rmtree(dataset / "versions/v0001")
    assert "No earlier version" in write_report(open_version(dataset)).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "export",
    ["\tleaf1\nFo\t100\n", "\ta\tb\tc\nQY_max\t0.8\t0.8\t0.8\nRfd\t1\t2\t3\n", "[us]\ta\n5\t0\n"],
    ids=["no parameter", "a constant", "a curve of one point"],
)
def test_scant_measurements_still_give_a_page(source, out, export):
    (source / "n.TXT").write_text(export)
    ingest("fluorcam", source, out=out)
    page = write_report(open_version(out)).read_text(encoding="utf-8")
    assert "measurements only" in page
    assert not re.search(r"\b(nan|inf)\b", page)


def test_noise_keeps_to_the_budget_and_flagged_captures_come_first(source, out, monkeypatch):
    for number in range(12):
        noise = np.random.default_rng(number).integers(0, 255, (200, 200, 3), np.uint8)
        Image.fromarray(noise).save(source / f"{number}.png")
    ingest("photos", source, out=out, tile=0, leaf_mask="none")
    rows = table(out, "captures").astype({"fold": "Int64"})
    rows["flags"] = [["no_leaf"] * (name in ("0", "9")) for name in rows.capture_id]
    rows.to_parquet(out / "versions/v0001/captures.parquet")
    monkeypatch.setattr(thumbnails, "MOST_THUMBNAILS", 4)
    monkeypatch.setattr(thumbnails, "GALLERY_BYTES", 4 * 1500)
    monkeypatch.setattr(thumbnails, "_GALLERY_PIXELS", 4 * 40_000)
    page = write_report(open_version(out)).read_text(encoding="utf-8")
    sizes = [len(base64.b64decode(jpeg)) for jpeg in re.findall(r'base64,([^"]+)', page)]
    assert len(sizes) == 4
    assert max(sizes) <= 1500
    assert page.count('["no_leaf"]') == 2
    assert "holds 4 of the 12 captures" in page


def test_only_new_captures_are_drawn(source, dataset, monkeypatch):
    ingest("fluorcam", write_leaves(source, range(3)), out=dataset, tile=32)
    first = write_report(open_version(dataset)).read_bytes()
    drawn, draw = [], pictures.Pictures.thumbnail

    def counted(self, capture, *rest):
        drawn.append(capture.capture_id)
        return draw(self, capture, *rest)

    monkeypatch.setattr(pictures.Pictures, "thumbnail", counted)
    assert write_report(open_version(dataset)).read_bytes() == first
    write_leaf(source / "leaf03", Fo=2500)
    ingest("fluorcam", source, out=dataset, tile=32)
    write_report(open_version(dataset))
    assert drawn == ["leaf03"]
    (dataset / "cache/thumbnails.zip").write_bytes(b"cut short")
    write_report(open_version(dataset))
    assert len(drawn) == 5


def test_every_flag_says_what_to_do():
    own = [text for each in instruments().values() for text in each.flags.values()]
    assert [text for text in (*FLAG_MEANINGS.values(), *own) if ". " not in text] == []


def test_every_explained_flag_is_one_that_the_pipeline_sets():
    package = Path(pm_ingest.__file__).parent
    paths = (
        path for path in package.rglob("*.py") if "report" not in path.relative_to(package).parts
    )
    code = "".join(path.read_text(encoding="utf-8") for path in paths)
    assert [flag for flag in FLAG_MEANINGS if f'"{flag}"' not in code] == []
