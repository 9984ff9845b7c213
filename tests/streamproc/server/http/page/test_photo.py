"""Searching by a photo, in Chromium."""

import re

import pytest
from PIL import Image
from playwright.sync_api import expect
from skimage import data

from tests.support.browser import list_result_ids
from tests.support.clips import Walk, render_frame, render_room

DROP_FILE = """([name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


@pytest.fixture
def http(serve, index_recording):
    return serve(index_recording().db)


@pytest.fixture
def page(http, open_page):
    page = open_page(http, "?min_score=0")
    expect(page.locator(".card").first).to_be_visible()
    return page


def crop_portrait():
    return Image.fromarray(data.astronaut()[:300, 70:380])


def choose_photo(page, image, path):
    image.save(path)
    page.get_by_label("By photo").set_input_files(path)


def test_photo_survives_a_reload_and_other_views_but_stays_out_of_links(http, page, open_page, tmp_path):
    choose_photo(page, crop_portrait().resize((2500, 2500)), tmp_path / "large.bmp")  # above the request limit
    expect(page.locator(".card").first).to_contain_text("alike")
    page.reload()
    expect(page.locator(".card").first).to_contain_text("alike")
    for tab in "Cases", "Search":
        page.get_by_role("link", name=tab, exact=True).click()
    assert list_result_ids(page)
    expect(open_page(http, "?photo=large.bmp").get_by_role("alert")).to_contain_text("drop it again")


def test_dropped_file_is_read_even_if_the_browser_lacks_its_format(page, tmp_path):
    crop_portrait().save(tmp_path / "scan.tiff")
    page.evaluate(DROP_FILE, ["scan.tiff", list((tmp_path / "scan.tiff").read_bytes())])
    expect(page.locator(".card").first).to_contain_text("alike")
    page.evaluate(DROP_FILE, ["notes.jpg", list(b"not an image")])
    expect(page.get_by_role("alert")).to_contain_text("Cannot read notes.jpg")


def test_photo_without_a_head_is_an_error(page, tmp_path):
    choose_photo(page, Image.fromarray(render_room()), tmp_path / "room.png")
    expect(page.get_by_role("alert")).to_contain_text("no head")
    expect(page.locator(".card")).to_have_count(0)


def test_head_is_chosen_in_a_group_photo(page, tmp_path):
    people = [Walk(0, 1, (x, x), head_px=80) for x in (0.25, 0.75)]
    choose_photo(page, Image.fromarray(render_frame(0, people)), tmp_path / "group.png")
    expect(page.get_by_role("heading", name="Choose the person")).to_be_visible()
    expect(page.locator(".card")).to_have_count(0)

    photo = page.locator(".annotated")
    size = photo.bounding_box()
    photo.click(position={"x": 0.75 * size["width"], "y": people[1].y * size["height"]})
    expect(page.locator(".card").first).to_contain_text("alike")
    expect(page.locator(".head-crop").last).to_have_attribute("aria-current", "true")
    expect(page).to_have_url(re.compile("head=[23]"))
