"""Driving Chromium, for the saved page and the served one."""

import base64
import io
from contextlib import contextmanager

import numpy as np
from PIL import Image

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def launched(chromium):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


def cells(page, selector):
    """A table's rows by their first cell."""
    rows = page.locator(f"{selector} tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.innerText))"
    )
    return {first: rest for first, *rest in rows}


def visible(page):
    return page.locator("#gallery figure b").all_text_contents()


def pixels(data):
    """Of a picture's bytes, or of its data address."""
    data = base64.b64decode(data.partition(",")[2]) if isinstance(data, str) else data
    return np.array(Image.open(io.BytesIO(data)).convert("RGB")).astype(int)
