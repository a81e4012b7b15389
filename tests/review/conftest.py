import threading

import pytest
from kit import write_leaves, write_scores
from report.browsing import launched

from pm_ingest import ingest
from pm_ingest.review.desk import Desk
from pm_ingest.review.server import ReviewServer


@pytest.fixture
def dataset(source, out, tmp_path):
    sheet = write_scores(tmp_path / "scores.csv", {0: 0, 1: 12.5, 2: 40, 3: 2})
    options = {"sheet": sheet, "scale": "gbt-17980", "tile": 32, "split": "1"}
    ingest("fluorcam", write_leaves(source, range(4)), out=out, **options)
    return out


@pytest.fixture
def review():
    """Starts a server on a dataset, and stops it after the test."""
    running = {}

    def start(dataset):
        server = ReviewServer(Desk(dataset, None))
        running[server] = threading.Thread(target=server.run)
        running[server].start()
        return server

    yield start
    for server, thread in running.items():
        server.stop()
        thread.join()


@pytest.fixture(scope="module")
def browser(chromium):
    with launched(chromium) as running:
        yield running


@pytest.fixture
def visit(review, browser):
    """Opens a dataset's served page, and fails on any script error or request to elsewhere."""
    page, mishaps = browser.new_page(), []
    page.set_default_timeout(10_000)
    page.on("pageerror", mishaps.append)
    page.on("dialog", lambda dialog: (mishaps.append(dialog.message), dialog.dismiss()))

    def open_page(dataset):
        address = review(dataset).address
        page.on("request", lambda sent: sent.url.startswith(address) or mishaps.append(sent.url))
        page.goto(address)
        return page

    yield open_page
    page.close()
    assert mishaps == []
