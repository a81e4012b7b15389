"""Labels that are contradicted, and the comparison of disease progress."""

import json

import numpy as np
import pytest
from kit import write_leaf
from PIL import Image
from report.browsing import cells, visible
from scipy import stats

from pm_ingest import UsageError, ingest
from pm_ingest.report import write_report
from pm_ingest.report.contents import Contents
from pm_ingest.report.contradictions import contradictions_of
from pm_ingest.store.versions import open_version


def write_annotated(source, shares):
    """Photos whose leaf is 100 px long, so that a spore's length is its percentage."""
    for number, (name, share) in enumerate(shares.items()):
        noise = np.random.default_rng(number).integers(0, 255, (40, 120, 3), np.uint8)
        Image.fromarray(noise).save(source / f"{name}.png")
        shapes = [
            {"label": label, "shape_type": "rectangle", "points": [[10, 10], [9 + length, 29]]}
            for label, length in (("leaf", 100), ("spore", share))
            if length
        ]
        keys = {"imagePath": f"{name}.png", "imageHeight": 40, "imageWidth": 120, "shapes": shapes}
        (source / f"{name}.json").write_text(json.dumps(keys))


def reasons(dataset, estimates=None):
    found = contradictions_of(Contents(open_version(dataset)), estimates or {})
    return [(each.capture_id, each.reason) for each in found]


def test_drawn_masks_and_estimates_contradict_labels(source, out, tmp_path, show):
    write_annotated(source, {"a": 20, "b": 64, "c": 18, "d": 0, "e": 0})
    (tmp_path / "s.csv").write_text("sample,severity\na,0\nb,0\nc,12\nd,30\ne,0\n")
    ingest("labelme", source, out=out, sheet=tmp_path / "s.csv", tile=0)
    assert reasons(out) == [
        ("b", "label 0, but the drawn mask covers 64%"),
        ("d", "label 7, but the drawn mask covers 0%"),
        ("a", "label 0, but the drawn mask covers 20%"),
    ]
    assert reasons(out, {"e": 90, "c": 25})[0] == ("e", "label 0, but the estimate is 90%")
    page = show(out)
    unused = page.locator(".finding", has_text="Labels that no leaf has")
    assert unused.locator("li").all_text_contents() == ["1", "5", "9"]
    page.click("[data-show-flag=doubtful_label]")
    assert visible(page) == ["b", "d", "a"]


def test_a_rating_is_no_percentage(source, out, tmp_path):
    write_annotated(source, {"a": 0, "b": 2})
    (tmp_path / "s.csv").write_text("sample,severity\na,9\nb,7\n")
    ingest("labelme", source, out=out, sheet=tmp_path / "s.csv", tile=0, severity_unit="rating")
    assert reasons(out) == []


def test_a_measurement_contradicts_a_label(source, out, tmp_path):
    labels = ["control"] * 10 + ["infected"] * 10
    values = np.repeat([0.8, 0.6], 10) + np.random.default_rng(0).normal(0, 0.015, 20)
    values[3] = 0.61
    names = [f"leaf{number}" for number in range(20)]
    (source / "n.TXT").write_text(
        "\t".join(["", *names])
        + "\nQY_max\t"
        + "\t".join(f"{value:.3f}" for value in values)
        + "\n"
    )
    (tmp_path / "s.csv").write_text(
        "\n".join(["sample,label", *map("{},{}".format, names, labels)])
    )
    ingest("fluorcam", source, out=out, sheet=tmp_path / "s.csv")
    ((name, reason),) = reasons(out)
    assert name == "n/leaf3"
    assert reason.startswith("label control, but QY_max is 0.61, as for label infected")


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    """Severity rises in a line to its last value on day 10, so the area is five times that."""
    folder = tmp_path_factory.mktemp("followed")
    last = {"a": 40, "b": 50, "c": 66, "d": 10, "e": 14, "f": 12, "g": 90}
    lines = ["capture,sample,day,genotype,bench,severity"]
    for number, (leaf, severity) in enumerate(last.items()):
        for day in (0, 5) if leaf == "g" else (0, 5, 10):
            write_leaf(folder / f"source/{leaf}{day}", 20 * number + day)
            genotype = "Chancellor" if leaf in "abc" else "Pm21"
            lines.append(f"{leaf}{day},{leaf},{day},{genotype},{number % 2},{severity * day / 10}")
    (folder / "s.csv").write_text("\n".join(lines))
    ingest("fluorcam", folder / "source", out=folder / "d", sheet=folder / "s.csv", tile=0)
    return folder / "d"


def test_genotypes_are_ranked_with_intervals_over_leaves(followed, show):
    page = show(followed)
    ranking = cells(page, ".comparison:visible .ranking")
    assert list(ranking) == ["genotype", "Pm21", "Chancellor"]
    low, high = stats.ttest_1samp([200, 250, 330], 0).confidence_interval()
    assert ranking["Chancellor"] == ["2", "3", "260.0", f"{low:.1f} to {high:.1f}"]
    assert ranking["Pm21"][:3] == ["1", "3", "60.0"]
    assert "g: scored from day 0 to 5" in page.text_content(".comparison:visible")
    assert page.locator(".comparison:visible .trend").count() == 2
    page.select_option("#compare-by", "bench")
    assert list(cells(page, ".comparison:visible .ranking")) == ["bench", "1", "0"]


def test_a_column_is_chosen_by_name(followed):
    page = write_report(open_version(followed), by=["Bench"]).read_text(encoding="utf-8")
    assert "AUDPC by bench" in page
    with pytest.raises(UsageError, match="nearest: 'genotype'"):
        write_report(open_version(followed), by=["genotpe"])
