import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

import topicplate as tp


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    if program is None and not os.environ.get("CI"):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser, tmp_path):
    """Open a report. Afterwards, check that it raised no error and fetched nothing."""
    page, trouble, path = browser.new_page(), [], tmp_path / "report.html"
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))

    def open_report(fit, documents=None, **options):
        tp.write_report(fit, path, documents, **options)
        page.goto(path.as_uri())
        return page

    yield open_report
    assert trouble == []
