"""The search view, in Chromium."""

import re
import time
from dataclasses import replace
from datetime import datetime, timedelta

import pytest
from playwright.sync_api import expect

from streamproc.config.loader import RemoteServer
from streamproc.search.searcher import Searcher
from streamproc.server.zeromq.server import serve_zeromq
from streamproc.store import open_store
from streamproc_retrieval.sqlite.coverage import record_heartbeat
from streamproc_segmenter.attributes import ATTRIBUTES
from tests.support.browser import (
    MARKUP,
    PHONE_OPTIONS,
    assert_fits_phone,
    assert_result_ids,
    click_button,
    list_result_ids,
    submit_search,
)
from tests.support.factories import LOBBY, NINE, make_image, make_stored_track

YARD = replace(LOBBY, key="yard", camera="yard", name="yard/0900.mp4")


def add_tracks(db, *tracks, source=YARD):
    with open_store(db, create=True) as store:
        store.put_source(source, tracks)


def get_option(page, group, name):
    return page.get_by_role("group", name=group, exact=True).get_by_label(name, exact=True)


def test_description_finds_tracks_and_shows_the_terms_it_understood(http, open_page):
    page = open_page(http, "?min_score=0.6")
    submit_search(page, "long blonde hair")
    assert_result_ids(page, "t1", "t5")
    expect(page.locator(".chip span:not(.dot)")).to_have_text(["blond hair", "long hair", "score 0.6 or more"])
    expect(page.locator(".card").first).to_contain_text(re.compile(r"\d+% fit.*lobby.*long wavy blond hair"))
    expect(page.locator(".card .head img").first).to_have_js_property("naturalWidth", 32)


def test_ignored_words_are_shown_above_the_results(http, open_page):
    page = open_page(http)
    submit_search(page, "woman with long blond hair near a van")
    expect(page.locator(".ignored mark")).to_contain_text(["van", "woman"])
    expect(page.locator(".ignored")).to_contain_text("never searched")
    expect(page.locator(".ignored")).to_be_in_viewport()
    assert list_result_ids(page)[0] == "t1"


def test_each_result_shows_which_terms_fit(http, db, open_page):
    add_tracks(db, make_stored_track("a", color="blond", style=None, upper_color="blue"))
    page = open_page(http, "?camera=yard&color=blond&style=wavy&upper_color=red&min_score=0")
    for status, term in ("match", "blond hair"), ("unknown", "wavy hair"), ("mismatch", "red top"):
        expect(page.locator(f".fit .{status}")).to_contain_text(term)


def test_card_shows_the_body_beside_the_head_if_the_track_has_one(http, db, open_page):
    images = {"thumbnail": make_image("red"), "body": make_image("blue", size=(20, 50))}
    add_tracks(db, make_stored_track("a", images=images))
    page = open_page(http, "?camera=yard&camera=phone")
    expect(page.locator("[data-id=a] .body")).to_have_js_property("naturalHeight", 50)
    expect(page.locator("[data-id=t7] .head img").first).to_be_visible()
    expect(page.locator("[data-id=t7] .body")).to_have_count(0)


def test_filters_are_in_the_url_and_the_history(http, open_page):
    page = open_page(http, "?min_score=0.6")
    get_option(page, "Hair color", "blond").check()
    assert_result_ids(page, "t1", "t5")
    page.get_by_label("side-door").check()
    assert_result_ids(page, "t5")

    other_page = open_page(http, "?" + page.url.partition("?")[2])
    assert_result_ids(other_page, "t5")
    expect(get_option(other_page, "Hair color", "blond")).to_be_checked()

    page.go_back()
    assert_result_ids(page, "t1", "t5")
    expect(page.get_by_label("side-door")).not_to_be_checked()


def test_form_offers_every_value_of_the_schema(http, open_page):
    page = open_page(http)
    list_result_ids(page)
    for name, attribute in ATTRIBUTES.items():
        values = page.locator(f"#form [name={name}]").evaluate_all("inputs => inputs.map((input) => input.value)")
        expected = ("", "true", "false") if attribute.is_boolean else attribute.values
        assert tuple(values) == (expected if attribute.is_predicted else ())


def test_clothing_filters_narrow_the_search(http, db, open_page):
    add_tracks(
        db,
        make_stored_track("a", 30, upper_color="red", lower_type="shorts", backpack=True),
        make_stored_track("b", 20, upper_color="red", lower_type="shorts", backpack=False),
        make_stored_track("c", 10, upper_color="blue", lower_type="skirt", backpack=False),
    )
    page = open_page(http, "?camera=yard")
    get_option(page, "Upper clothing color", "red").check()
    assert_result_ids(page, "a", "b")
    get_option(page, "Backpack", "no").check()
    expect(page.locator(".card").first).to_have_attribute("data-id", "b")
    expect(page.locator(".card").first).to_contain_text("red top, shorts")


def test_direction_duration_source_and_time_narrow_the_search(http, db, open_page):
    leftward = [
        make_stored_track(name, path=[[0, 900, 50, 940, 100], [end_s, 100, 50, 140, 100]])
        for name, end_s in (("a", 9), ("b", 3))
    ]
    add_tracks(db, *leftward)
    page = open_page(http)
    page.get_by_label("Direction").select_option("left")
    expect(page.locator(".card")).to_have_count(2)
    page.get_by_label("Duration").fill("5")
    page.get_by_label("Duration").press("Enter")
    assert_result_ids(page, "a")

    page.get_by_role("link", name="Clear all").click()
    page.get_by_label("Source").fill("side-door/")
    page.get_by_label("Until").fill("2026-01-05 09:05")
    page.get_by_label("Until").press("Enter")
    assert_result_ids(page, "t5")


def test_region_is_drawn_on_the_cameras_image(http, db, open_page):
    add_tracks(db, make_stored_track("left", x=100), make_stored_track("right", x=1500))
    page = open_page(http, "?camera=yard")
    click_button(page, "Draw a region")
    image = page.locator(".drawable img")
    expect(image).to_have_js_property("naturalWidth", 32)
    size = image.bounding_box()
    start, end = ({"x": x * size["width"], "y": y * size["height"]} for x, y in ((0.95, 0.5), (0.5, 0.02)))
    image.drag_to(image, source_position=start, target_position=end, force=True)
    click_button(page, "Search this region")
    assert_result_ids(page, "right")
    click_button(page, "Remove: in a region")
    expect(page.locator(".card")).to_have_count(2)


def test_removing_a_chip_of_the_description_keeps_its_other_terms(http, open_page):
    page = open_page(http, "?text=long+blond+hair+on+side+door&min_score=0.6")
    assert_result_ids(page, "t5")
    click_button(page, "Remove: camera side-door")
    assert_result_ids(page, "t1", "t5")


def test_exact_color_finds_dyed_hair_until_it_is_removed(http, open_page):
    page = open_page(http, "?camera=side-door&min_score=.5")
    page.get_by_label("dyed").fill("#2f3f96")
    assert_result_ids(page, "t6")
    click_button(page, "Remove: #2f3f96 hair")
    assert_result_ids(page, "t6", "t5")


def test_stationary_tracks_can_be_included(http, db, open_page):
    add_tracks(db, make_stored_track("poster", color="red", stationary=True))
    page = open_page(http, "?camera=yard&color=red")
    assert_result_ids(page)
    page.get_by_role("link", name="Include stationary tracks").click()
    assert_result_ids(page, "poster")


def test_link_with_a_relative_time_keeps_its_period(http, db, open_page):
    yesterday = datetime.now().astimezone().replace(hour=12) - timedelta(days=1)
    add_tracks(db, make_stored_track("recent"), source=replace(YARD, start=yesterday))
    page = open_page(http)
    submit_search(page, "yesterday")
    assert_result_ids(page, "recent")
    query_string = "?" + page.url.partition("?")[2]
    assert "now=" in query_string

    older_link = re.sub(r"now=[\d-]+", "now=2026-01-06", query_string)
    page = open_page(http, older_link)
    expect(page.locator("#chips")).to_contain_text("from 5 Jan 2026, 00:00:00")
    page.get_by_label("side-door").check()
    assert_result_ids(page, "t6", "t5")


@pytest.mark.parametrize(
    ("zone", "zone_name", "clock"),
    [
        ("Asia/Kolkata", "Asia/Kolkata", "13:30:10"),
        (":America/St_Johns", "America/St_Johns", "04:30:10"),
        ("XXX-3", "+03:00", "11:00:10"),
    ],
)
def test_times_are_in_the_servers_zone_which_is_named(http, open_page, set_time_zone, zone, zone_name, clock):
    set_time_zone(zone)
    page = open_page(http, "?track=t1", timezone_id="Australia/Sydney")
    expect(page.locator("#time-zone")).to_have_text(f"Times in {zone_name}")
    for selector in "[data-id=t1]", "#detail-title", "#detail dl":
        expect(page.locator(selector)).to_contain_text(f"5 Jan 2026, {clock}")


def test_histogram_positions_periods_without_coverage(http, db, open_page):
    with open_store(db) as store:
        record_heartbeat(store, "lobby", NINE.timestamp() + 1800, "unplugged")
        record_heartbeat(store, "lobby", NINE.timestamp() + 2700)
        record_heartbeat(store, "lobby", time.time())
    page = open_page(http, "?since=2026-01-05+09:00&until=2026-01-05+10:00", timezone_id="America/St_Johns")
    expect(page.locator(".notes")).to_contain_text("lobby was offline")
    axis = page.locator(".bars").bounding_box()
    for reason, expected_minutes in ("unplugged", (30, 15)), ("damaged", (5, 2)):
        box = page.locator(f".uncovered[title*={reason}]").bounding_box()
        minutes = 60 * (box["x"] - axis["x"]) / axis["width"], 60 * box["width"] / axis["width"]
        assert minutes == pytest.approx(expected_minutes, abs=0.2)


def test_period_that_was_never_recorded_is_reported(http, open_page):
    page = open_page(http, "?camera=lobby&since=2026-01-05+12:00&until=2026-01-05+13:00")
    expect(page.locator(".notes")).to_contain_text("not recorded")
    expect(page.locator(".lane")).to_have_text("lobby: not recorded")
    expect(page.locator(".empty")).to_contain_text("in the footage that could be searched")


def test_each_histogram_bar_opens_as_many_tracks_as_its_title_says(http, db, open_page):
    add_tracks(db, *(make_stored_track(f"a{index}", 0.3 + 1.7 * index) for index in range(4)))
    page = open_page(http, "?camera=yard")
    list_result_ids(page)
    titles = page.locator(".bars a").evaluate_all("bars => bars.map((bar) => bar.title)")
    assert len({title[0] for title in titles}) > 1
    for index, title in list(enumerate(titles))[::2]:
        page.locator(".bars a").nth(index).click()
        assert len(list_result_ids(page)) == int(title.split()[0])
        page.go_back()
        expect(page.locator(".bars a")).to_have_count(len(titles))


def test_tapped_bar_becomes_removable_chips_on_a_phone(http, open_page):
    page = open_page(http, "?camera=lobby", **PHONE_OPTIONS)
    page.locator(".bars a").last.tap()
    assert_result_ids(page, "t4")
    for name in "Remove: from", "Remove: until":
        page.get_by_role("button", name=name).tap()
        list_result_ids(page)
    expect(page.locator(".card")).to_have_count(4)


@pytest.fixture
def long_list(http, db, open_page):
    """A page that shows the first 48 of 60 tracks, from b59 down."""
    add_tracks(db, *(make_stored_track(f"b{index}", index) for index in range(60)))
    page = open_page(http, "?camera=yard")
    expect(page.locator(".card")).to_have_count(48)
    return page


def test_further_pages_and_the_csv_file_have_every_match(long_list):
    click_button(long_list, "Show more")
    expect(long_list.locator("#more")).to_be_hidden()
    assert list_result_ids(long_list) == [f"b{index}" for index in reversed(range(60))]
    with long_list.expect_download() as download:
        click_button(long_list, "Save as CSV")
    assert len(download.value.path().read_text().splitlines()) == 61


def test_next_continues_past_the_loaded_cards(long_list):
    long_list.locator(".card").last.click()
    expect(long_list.locator("#detail dl")).to_contain_text("b12")
    click_button(long_list, "Next track")
    expect(long_list.locator("#detail dl")).to_contain_text("b11")


def test_new_search_starts_at_the_top_and_back_restores_the_list(long_list):
    click_button(long_list, "Show more")
    long_list.locator("[data-id=b1]").click()
    long_list.get_by_role("link", name="More like this").click()
    expect(long_list.locator(".card").first).to_contain_text("alike")
    expect(long_list.locator(".card").first).to_be_in_viewport()
    long_list.go_back()
    expect(long_list.locator(".card")).to_have_count(60)
    expect(long_list.locator("[data-id=b1]")).to_be_in_viewport()


def test_back_skips_the_tracks_that_were_opened_and_closed(http, open_page):
    page = open_page(http, "?camera=phone")
    page.get_by_label("lobby").check()
    for track_id in "t1", "t2", "t3":
        page.locator(f"[data-id={track_id}]").click()
        click_button(page, "Close")
        expect(page).not_to_have_url(re.compile("track="))
    page.evaluate("history.go(-2)")
    assert_result_ids(page, "t7")


def test_forget_keeps_the_length_and_position_of_the_list(long_list):
    click_button(long_list, "Show more")
    long_list.locator("[data-id=b1]").click()
    click_button(long_list, "Forget")
    click_button(long_list.locator(".form-dialog"), "Forget")
    expect(long_list.locator(".card")).to_have_count(59)
    expect(long_list.locator("[data-id=b2]")).to_be_in_viewport()


def test_mask_switch_shows_masks_over_the_thumbnails(http, open_page):
    page = open_page(http, "?camera=phone")
    assert_result_ids(page, "t7")
    expect(page.locator(".mask")).to_be_hidden()
    page.get_by_role("switch", name="Hair masks").check()
    page.locator(".mask").scroll_into_view_if_needed()
    expect(page.locator(".mask")).to_have_js_property("naturalWidth", 32)


def test_text_with_nothing_searchable_is_an_error_and_clears_the_results(http, open_page):
    page = open_page(http)
    submit_search(page, "suspicious behavior")
    expect(page.get_by_role("alert")).to_contain_text("suspicious")
    assert_result_ids(page)


def test_no_match_offers_weaker_matches(http, open_page):
    page = open_page(http, "?camera=side-door&style=braided&min_score=0.9")
    click_button(page, "Show weaker matches")
    expect(page.locator(".card").first).to_have_attribute("data-id", "t5")


def test_empty_index_says_so(serve, tmp_path, open_page):
    open_store(tmp_path / "empty", create=True).close()
    expect(open_page(serve(tmp_path / "empty")).locator("#answer")).to_contain_text("no tracks yet")


def test_unreachable_server_is_reported(http, open_page):
    page = open_page(http)
    list_result_ids(page)
    page.context.set_offline(True)
    submit_search(page, "long hair")
    expect(page.locator("#answer")).to_contain_text("does not answer")


def test_several_servers_are_searched_as_one_and_a_silent_one_is_named(serve, db, tmp_path, open_page):
    add_tracks(tmp_path / "remote", make_stored_track("r1", color="blond", length="long", p=0.8))
    with (
        Searcher(tmp_path / "remote") as searcher,
        serve_zeromq(searcher, "tcp://127.0.0.1:*") as endpoint,
    ):
        north = RemoteServer(endpoint=endpoint, timeout=60)
        south = RemoteServer(endpoint=f"ipc://{tmp_path}/south", timeout=0.1)
        page = open_page(serve(db, servers=[north, south]), "?text=long+blond&min_score=0.6")
        assert_result_ids(page, "t1", "r1", "t5")
        expect(page.get_by_role("alert")).to_contain_text(f"Server {south.endpoint} did not answer")
        expect(page.locator("#cameras")).to_contain_text("yard")
        page.locator("[data-id=r1]").click()
        expect(page.locator("#detail dl")).to_contain_text(north.endpoint)
        expect(page.locator(".stage img")).to_have_js_property("naturalWidth", 32)
        page.get_by_role("link", name="More like this").click()
        expect(page.locator("[data-id=t1]")).to_contain_text("alike")
        page.close()


def test_users_text_stays_text(http, db, open_page):
    add_tracks(
        db, make_stored_track("odd", length="bald"), source=replace(YARD, camera=MARKUP, name=MARKUP, done=False)
    )
    page = open_page(http, "?length=bald&min_score=0.6&track=odd")
    for selector in "#cameras", ".card", ".notes", ".lane", "#detail-title", "#detail dl":
        expect(page.locator(selector, has_text=MARKUP)).to_have_count(1)
    page.keyboard.press("Escape")
    page.get_by_label("Source").fill(MARKUP)
    page.get_by_label("Source").press("Enter")
    expect(page.locator("#chips")).to_contain_text(MARKUP)
    expect(page.locator(".injected")).to_have_count(0)


def test_keyboard_alone_searches_opens_and_confirms_a_track(http, open_page):
    page = open_page(http, "?min_score=0.6")
    list_result_ids(page)
    page.keyboard.press("/")
    page.keyboard.type("long blond hair\n")
    assert_result_ids(page, "t1", "t5")
    page.locator("#skip").press("Enter")
    for key in "ArrowRight", "Enter":
        page.keyboard.press(key)
    expect(page.locator("#detail dl")).to_contain_text("t5")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#detail dl")).to_contain_text("t1")
    for key in "y", "Escape":
        page.keyboard.press(key)
    expect(page.locator("[data-id=t1]")).to_be_focused()
    expect(page.locator("#review")).to_contain_text("1 confirmed")
    assert "track" not in page.url


def test_long_names_fit_a_phone(http, db, open_page):
    add_tracks(
        db, make_stored_track("x", color="red"), source=replace(YARD, camera="x" * 90, name="y" * 200, done=False)
    )
    page = open_page(http, **PHONE_OPTIONS)
    page.get_by_text("Filters", exact=True).tap()
    page.get_by_label("x" * 90).tap()
    assert_fits_phone(page)
    page.get_by_role("button", name="Show the results").tap()
    assert_result_ids(page, "x")
    page.get_by_role("button", name="Confirm").tap()
    assert_fits_phone(page)
    page.locator("[data-id=x]").tap()
    expect(page.get_by_role("link", name="More like this")).to_be_visible()
    assert_fits_phone(page)


def test_token_is_entered_once_and_covers_the_images(serve, db, open_page, monkeypatch):
    monkeypatch.setenv("STREAMPROC_HTTP_TOKEN", "a-token-for-the-tests")
    page = open_page(serve(db), http_credentials={"username": "me", "password": "a-token-for-the-tests"})
    expect(page.locator(".card .head img").first).to_have_js_property("naturalWidth", 32)
