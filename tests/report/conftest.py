import pytest

from pm_ingest.report import write_report
from pm_ingest.store.versions import open_version


@pytest.fixture(scope="module")
def browser(chromium):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser):
    """Opens a dataset's report, and fails on any script error, dialog or request."""
    page, mishaps = browser.new_page(offline=True), []
    page.on("pageerror", mishaps.append)
    page.on("dialog", lambda dialog: (mishaps.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: mishaps.append(message.text))
    page.on("request", lambda sent: sent.is_navigation_request() or mishaps.append(sent.url))

    def open_report(dataset):
        page.goto(write_report(open_version(dataset)).as_uri())
        return page

    yield open_report
    page.close()
    assert mishaps == []
