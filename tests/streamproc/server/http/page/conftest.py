import shutil
import time
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.browser import launch_chromium

TIMEOUT_MS = 60_000  # the machine may be under load
expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    with launch_chromium() as browser:
        yield browser


@pytest.fixture(autouse=True)
def set_time_zone():
    """Put the server in Europe/Berlin, and return a function that sets another zone."""
    with pytest.MonkeyPatch.context() as monkeypatch:

        def set_zone(name):
            monkeypatch.setenv("TZ", name)
            time.tzset()

        set_zone("Europe/Berlin")
        yield set_zone
    time.tzset()


@pytest.fixture
def open_page(browser):
    """Return a function that opens a server's page in a new browser context.

    The test fails if a script throws, breaks the content security policy, or sends a request to another server.
    """
    errors = []
    with ExitStack() as stack:

        def open_new_page(http, query_string="", **options):
            url = str(http.base_url)
            page = stack.enter_context(browser.new_context(**options)).new_page()
            page.set_default_timeout(TIMEOUT_MS)

            def check_message(message):
                if "Content Security Policy" in message.text:
                    errors.append(message.text)

            def check_request(request):
                if not request.url.startswith((url, "blob:", "data:")):
                    errors.append(request.url)

            page.on("pageerror", lambda error: errors.append(error.stack))
            page.on("console", check_message)
            page.on("request", check_request)
            page.goto(url + query_string)
            return page

        yield open_new_page
    assert not errors
