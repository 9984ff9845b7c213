"""The system's Chromium, restricted to loopback, and steps that the page's tests share."""

import shutil
from contextlib import closing, contextmanager

from playwright.sync_api import expect, sync_playwright

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
PHONE_WIDTH_PX = 360
PHONE_OPTIONS = {"viewport": {"width": PHONE_WIDTH_PX, "height": 740}, "is_mobile": True, "has_touch": True}
MARKUP = '<img src=x class="injected">'


@contextmanager
def launch_chromium():
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)) as browser,
    ):
        yield browser


def submit_search(page, text):
    page.get_by_role("searchbox").fill(text)
    page.get_by_role("searchbox").press("Enter")


def list_result_ids(page):
    expect(page.locator("#results")).to_have_attribute("aria-busy", "false")
    return page.locator("#matches .card").evaluate_all("cards => cards.map((card) => card.dataset.id)")


def assert_result_ids(page, *expected_ids):
    cards = page.locator("#matches .card")
    expect(page.locator("#results")).to_have_attribute("aria-busy", "false")
    expect(cards).to_have_count(len(expected_ids))
    for index, track_id in enumerate(expected_ids):
        expect(cards.nth(index)).to_have_attribute("data-id", track_id)


def click_button(parent, name):
    parent.get_by_role("button", name=name, exact=True).click()


def assert_fits_phone(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_WIDTH_PX
    for dialog in page.locator("dialog[open]").all():
        assert dialog.evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")
