"""Reading the saved page: on a small screen, in the dark, on paper, and one capture at a time."""

import shutil
from itertools import combinations

import numpy as np
import pytest
from kit import FIXTURES, latest, table, write_leaf
from PIL import Image
from report.browsing import cells, pixels, visible

from pm_ingest import ingest
from pm_ingest.store.decisions import Decision, read_decisions

STAGES = ["tillering", "jointing", "booting", "heading", "flowering", "grain-filling"]
FLAGS = ["saturated", "impossible_pixels", "qy_max_mismatch", "several_leaves"]


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    """Twelve plots at six stages, 30 rejected files, and a capture with four flags."""
    folder = tmp_path_factory.mktemp("stages")
    lines = ["capture,sample,stage,plot,severity"]
    for number in range(72):
        write_leaf(folder / f"source/c{number}", number, Fo=2000 + 20 * number)
        lines.append(
            f"c{number},Jagger {number}x,{STAGES[number % 6]},{number // 6},{number % 13}%"
        )
    for number in range(30):
        write_leaf(folder / f"source/broken{number}", 100 + number, only=["Fo"])
    (folder / "sheet.csv").write_text("\n".join(lines))
    ingest("fluorcam", folder / "source", out=folder / "d", sheet=folder / "sheet.csv", tile=32)
    rows = table(folder / "d", "captures").astype({"fold": "Int64"})
    rows["flags"] = [FLAGS if name == "c0" else [] for name in rows.capture_id]
    rows.to_parquet(latest(folder / "d") / "captures.parquet")
    return folder / "d"


def boxes(locator):
    return locator.evaluate_all("all => all.map(each => each.getBoundingClientRect().toJSON())")


def is_inside(inner, outer):
    starts = all(inner[side] >= outer[side] - 1 for side in ("left", "top"))
    return starts and all(inner[side] <= outer[side] + 1 for side in ("right", "bottom"))


def test_charts_can_be_read_and_saved(trial, show, tmp_path):
    page = show(trial)
    for chart in page.locator(".chart svg").all():
        assert all(is_inside(text, boxes(chart)[0]) for text in boxes(chart.locator("text")))
        assert "(ratio)" in chart.text_content()
    chart = page.locator("#boxes .chart").first
    assert set(STAGES) <= set(chart.locator("text").all_text_contents())
    counts = boxes(chart.locator("text[style*='7.5px']"))
    assert len(counts) == 14
    assert all(one["right"] + 3 < other["left"] for one, other in combinations(counts, 2))
    lines = page.locator("#trends .chart").first.locator(".trend > path")
    assert len(set(lines.evaluate_all("all => all.map(line => line.style.stroke)"))) == 12
    for kind in ("svg", "png"):
        with page.expect_download() as download:
            chart.locator(f"[data-save={kind}]").click()
        download.value.save_as(tmp_path / download.value.suggested_filename)
    assert ">grain-filling<" in (tmp_path / "QY-max.svg").read_text(encoding="utf-8")
    with Image.open(tmp_path / "QY-max.png") as picture:
        assert picture.width > 2000
        assert picture.convert("L").getextrema()[0] < 60


def test_nothing_is_cut_off_at_any_width(trial, show):
    page = show(trial)
    for width in (800, 920, 1000, 1080, 1920):
        page.set_viewport_size({"width": width, "height": 800})
        for selector in ("html", "#splits .scrolls"):
            assert page.locator(selector).evaluate("box => box.scrollWidth <= box.clientWidth")
        card = page.locator("#gallery figure").first
        card.scroll_into_view_if_needed()
        assert card.locator("mark").all_text_contents()[:4] == FLAGS
        card.screenshot()  # waits until it is laid out
        outer, *marks = boxes(card.or_(card.locator("mark")))
        assert all(is_inside(mark, outer) for mark in marks)


def test_the_dark_theme_follows_the_system_or_the_button(trial, show):
    page = show(trial)
    page.emulate_media(color_scheme="dark")
    chart = page.locator("#trends svg").first
    dark = pixels(chart.screenshot())
    assert np.median(dark) < 40
    assert dark[:25].min(axis=2).max() > 200, "the title is light"
    page.click("#theme")
    assert np.median(pixels(chart.screenshot())) == 255


def test_print_keeps_lists_colour_bars_and_titles(trial, show):
    pdfium = pytest.importorskip("pypdfium2")
    page = show(trial)
    page.emulate_media(color_scheme="dark")
    with pdfium.PdfDocument(page.pdf(format="A4")) as paper:
        texts = [" ".join(sheet.get_textpage().get_text_range().split()) for sheet in paper]
        with_bars = next(n for n, text in enumerate(texts) if "qy_max (ratio)" in text)
        printed = np.array(paper[with_bars].render(2).to_pil().convert("RGB")).astype(int)
    assert all(f"broken{number}_Fo.tif" in " ".join(texts) for number in range(30))
    for title, chart in [("Healthy against", "jointing"), ("Mean by stage", "mean QY_max")]:
        assert chart in next(text for text in texts if title in text)
    assert printed[0, 0].tolist() == [255, 255, 255]
    for end_of_viridis in ([68, 1, 84], [253, 231, 37]):
        assert (np.abs(printed - end_of_viridis).max(axis=2) < 15).any()


def test_search_and_clearing(trial, show):
    page = show(trial)
    page.fill("[name=text]", " jagger 17X ")
    assert visible(page) == ["c17"]
    page.select_option("[name=flag]", "saturated")
    assert visible(page) == []
    page.click("text=Clear filters")
    assert len(visible(page)) == 72


def test_a_capture_shows_its_data_and_the_line_to_copy(trial, show, tmp_path):
    page = show(trial)
    page.click("#gallery figure")
    page.dblclick("#capture-name")
    assert page.evaluate("getSelection().toString()").strip() == "c0"
    assert cells(page, "#measurements")["QY_max"] == ["0.8", "computed"]
    assert "c0_Fm.tif" in page.inner_text("#files")
    assert "shorter exposure" in page.inner_text("#warnings")
    page.click("#exclude")
    page.fill("#other-label", '=a,"b"')
    page.keyboard.press("Enter")
    page.wait_for_selector("#lines:has-text('=a')")
    (tmp_path / "decisions.csv").write_text(page.inner_text("#lines"))
    assert read_decisions(tmp_path) == {"c0": Decision(exclude=True, label='=a,"b"')}
    page.click("#close")
    assert not page.is_visible("#enlarged")


def test_a_capture_of_measurements_alone_shows_them(source, out, show):
    (source / "n.TXT").write_text("\tleaf1\nQY_max\t0.81\n")
    ingest("fluorcam", source, out=out)
    page = show(out)
    page.click("#gallery figure")
    assert cells(page, "#measurements") == {"QY_max": ["0.81", "exported"]}
    assert page.inner_text("#files") == "n.TXT"


@pytest.mark.parametrize("name", ["format-1", "format-1-photos/dataset"])
def test_a_dataset_of_format_1_has_its_pictures(name, tmp_path, show):
    page = show(shutil.copytree(FIXTURES / name, tmp_path / "old"))
    assert page.locator("#gallery img").count() == len(visible(page)) > 0
