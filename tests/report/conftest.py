import pytest
from report.browsing import launched

from pm_ingest.report import write_report
from pm_ingest.store.versions import open_version


@pytest.fixture(scope="module")
def browser(chromium):
    with launched(chromium) as running:
        yield running


@pytest.fixture
def show(browser):
    """Opens a dataset's report, and fails on any script error, dialog or request."""
    page, mishaps = browser.new_page(offline=True), []
    page.on("pageerror", mishaps.append)
    page.on("dialog", lambda dialog: (mishaps.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: mishaps.append(message.text))
    page.on("request", lambda sent: sent.is_navigation_request() or mishaps.append(sent.url))

    def open_report(dataset, **options):
        page.goto(write_report(open_version(dataset), **options).as_uri())
        return page

    yield open_report
    page.close()
    assert mishaps == []
