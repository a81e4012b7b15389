"""Judging captures as a user does."""

import json
import shutil

import numpy as np
import pytest
import tifffile
from kit import LEAF_BOX, captures, leaf_frames, write_leaf
from PIL import Image
from report.browsing import cells, pixels, visible
from trays.tray_kit import cut, write_tray

from pm_ingest import ingest
from pm_ingest.store.decisions import read_decisions

CYAN, PINK = [0, 229, 255], [255, 45, 149]


def decided(dataset):
    return {name: tuple(each[:4]) for name, each in read_decisions(dataset / "corrections").items()}


def press(page, keys, until):
    for key in keys.split():
        page.keyboard.press(key)
    page.wait_for_selector(f"#said:has-text('{until}')")


def on_stage(page, image="#whole"):
    page.wait_for_selector(image).evaluate("image => image.decode()")
    return pixels(page.locator("#stage").screenshot())[2:-2, 2:-2]


def has(picture, colour):
    return np.abs(picture - colour).max(axis=2) < 50


def test_deciding_by_keys_undoing_and_publishing(dataset, visit):
    page = visit(dataset)
    page.click("#gallery figure")
    press(page, "a x ArrowRight 9", "leaf02: new label 9")
    press(page, "ArrowRight s 7 , 5 Enter", "leaf03: new severity 7.5%")
    press(page, "x", "leaf03: excluded")
    press(page, "u", "leaf03: new severity")
    press(page, "s 2 0 0 Enter", "200 is no percentage")
    assert decided(dataset) == {
        "leaf00": (False, None, None, True),
        "leaf01": (True, None, None, False),
        "leaf02": (False, "9", None, False),
        "leaf03": (False, None, 7.5, False),
    }
    page.reload()
    page.select_option("[name=decision]", "excluded")
    assert visible(page) == ["leaf01"]

    page.click("#publish")
    page.wait_for_selector("#published :text('Published version 2')")
    assert "leaf02: 7 -> 9" in page.inner_text("#published")
    assert dict(captures(dataset).label) == {"leaf00": "0", "leaf02": "9", "leaf03": "3"}
    with page.expect_navigation():
        page.click("#published button")
    assert visible(page) == ["leaf00", "leaf02", "leaf03"]
    page.click("#absent summary")
    page.click("text=Take back")
    page.wait_for_selector("#absent", state="hidden")
    assert "leaf01" not in decided(dataset)


def test_by_mouse_with_text_that_stays_text(source, out, visit):
    name, markup = "=a&b #1'叶", "<img src=x onerror=alert(1)>"
    write_leaf(source / name)
    ingest("fluorcam", source, out=out, tile=32)
    page = visit(out)
    page.click("#gallery figure")
    page.fill("#other-label", markup)
    page.click("#exclude")
    page.wait_for_selector("#said:has-text('excluded')")
    assert decided(out) == {name: (True, markup, None, False)}
    page.click("#prelabel")
    page.wait_for_selector("#said:has-text('Labelme')")
    (written,) = (out / "corrections").rglob("*.json")
    assert [shape["label"] for shape in json.loads(written.read_bytes())["shapes"]] == ["leaf"]
    page.reload()
    assert markup in page.inner_text("#gallery")
    assert page.locator("img[src=x]").count() == 0


def test_a_mask_that_misses_half_of_the_leaf_is_seen_to(source, out, visit):
    for name, frame in leaf_frames().items():
        tifffile.imwrite(source / f"leaf_{name}.tif", frame)
    mask = np.zeros((64, 96), np.uint8)
    mask[LEAF_BOX[0], 8:48] = 255
    Image.fromarray(mask).save(source / "leaf_mask.png")
    ingest("fluorcam", source, out=out, tile=0)
    page = visit(out)
    page.click("#gallery figure")
    picture = on_stage(page)
    leaf, outline = (np.flatnonzero(has(picture, c).any(axis=0)) for c in ([255] * 3, CYAN))
    assert np.ptp(outline) / np.ptp(leaf) == pytest.approx(0.5, abs=0.08)
    with page.expect_response("**/picture*outlines=false*"):
        page.keyboard.press("o")
    assert not has(on_stage(page), CYAN).any()
    assert page.locator("#view option").all_text_contents()[1:] == ["qy_max", "rfd", "y_no"]
    page.keyboard.press("c")
    assert "qy_max" in page.inner_text("#enlarged .scale:visible")


def test_a_12_mp_annotation_shows_that_its_outline_missed_the_spore(source, out, visit):
    photo = np.full((3000, 4000, 3), (40, 110, 40), np.uint8)
    photo[1490:1510, 1980:2000:2] = 255  # stripes one pixel wide
    Image.fromarray(photo).save(source / "leaf.png", compress_level=1)
    corners = {"leaf": [[0, 0], [3999, 2999]], "spore": [[2020, 1490], [2039, 1509]]}
    shapes = [{"label": k, "shape_type": "rectangle", "points": v} for k, v in corners.items()]
    keys = {"imagePath": "leaf.png", "imageHeight": 3000, "imageWidth": 4000, "shapes": shapes}
    (source / "leaf.json").write_text(json.dumps(keys))
    ingest("labelme", source, out=out)
    page = visit(out)
    page.click("#gallery figure")
    assert has(on_stage(page), PINK).any()
    page.keyboard.press("z")
    page.keyboard.press("+")
    picture = on_stage(page, "#detail[src*='zoom=2']")
    stripes = np.flatnonzero((picture.min(axis=2) > 150).any(axis=0))
    outline = np.flatnonzero(has(picture, PINK).any(axis=0))
    assert np.count_nonzero(np.diff(stripes) > 1) == 9
    assert outline.min() - stripes.min() == pytest.approx(2 * 40, abs=4)
    page.mouse.move(400, 400)
    page.mouse.down()
    page.mouse.move(300, 400)
    page.mouse.up()
    moved = np.flatnonzero(has(on_stage(page), PINK).any(axis=0))
    assert outline.min() - moved.min() == pytest.approx(100, abs=2)
    with page.expect_response("**/picture*grid=true*"):
        page.keyboard.press("g")


def test_a_leafs_other_days_and_its_neighbours_on_the_tray(source, out, visit):
    for day in (10, 3):
        write_tray(source / f"day{day}/tray1", day=day)
    cut(source, out)
    page = visit(out)
    page.click("#gallery figure")
    days = page.locator("#days button").all_text_contents()
    assert [day.partition("/")[0] for day in days] == ["day3", "day10"]
    page.click("#days button")
    assert page.inner_text("#capture-name") == days[0]
    page.wait_for_selector(f"#tray [aria-pressed=true][title='{days[0]}']")
    assert page.locator("#tray button").count() == 6
    last = page.locator("#tray button").last
    name = last.inner_text()
    last.click()
    page.wait_for_selector(f"#tray [aria-pressed=true]:text-is('{name}')")
    assert cells(page, "#facts")["place_id"] == [name]


@pytest.mark.browser
def test_the_main_path_in_firefox(dataset, review, monkeypatch):
    webdriver = pytest.importorskip("selenium.webdriver")
    from selenium.webdriver.support.wait import WebDriverWait

    driver = shutil.which("geckodriver") or pytest.skip("needs Firefox and geckodriver on the PATH")
    monkeypatch.setenv("MOZ_REMOTE_SETTINGS_DEVTOOLS", "1")  # or the next setting is ignored
    options = webdriver.FirefoxOptions()
    options.set_preference("services.settings.server", "data:,")
    options.add_argument("-headless")
    for setting in (
        "app.update.auto",
        "app.normandy.enabled",
        "datareporting.policy.dataSubmissionEnabled",
        "network.captive-portal-service.enabled",
        "network.connectivity-service.enabled",
        "toolkit.telemetry.enabled",
    ):
        options.set_preference(setting, False)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as firefox:

        def find(selector):
            return firefox.find_element("css selector", selector)

        def wait(condition):
            WebDriverWait(firefox, 20, 0.05).until(lambda _: condition())

        firefox.get(review(dataset).first_visit)
        wait(lambda: find(".chart svg"))
        find("#gallery figure").click()
        wait(lambda: find("#whole").get_property("naturalWidth"))
        assert has(pixels(find("#stage").screenshot_as_png), CYAN).any()
        webdriver.ActionChains(firefox).send_keys("+x", webdriver.Keys.RIGHT, "5").perform()
        wait(lambda: "leaf01: new label 5" in find("#said").text)
        find("#close").click()
        find("#publish").click()
        wait(lambda: "Published version 2" in find("#published").text)
    assert dict(captures(dataset).label) == {"leaf01": "5", "leaf02": "7", "leaf03": "1"}
