"""Following one person from a description to a case report, in Chromium."""

import hashlib
import re
import zipfile
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from streamproc.store import open_store
from tests.support.browser import (
    MARKUP,
    PHONE_OPTIONS,
    assert_fits_phone,
    assert_result_ids,
    click_button,
    list_result_ids,
    submit_search,
)
from tests.support.factories import DOOR, LOBBY, make_stored_track, make_unit_vector


def make_person(track_id, start_s, clothing, upper_color="red"):
    clothing_vector = make_unit_vector(*clothing)
    return make_stored_track(
        track_id, start_s, "blond", "long", upper_color=upper_color, clothing_vector=clothing_vector
    )


@pytest.fixture
def db(tmp_path):
    """One person is seen three times, once in poor light. Another fits the same description."""
    with open_store(tmp_path / "index", create=True) as store:
        store.put_source(LOBBY, [make_person("first", 10, (1, 0)), make_person("other", 50, (1, 0.3, 0.2))])
        store.put_source(DOOR, [make_person("second", 74, (1, -0.1)), make_person("dark", 300, (1, -0.2), None)])
    return tmp_path / "index"


def mark_card(page, track_id, label):
    click_button(page.locator(".tile", has=page.locator(f"[data-id={track_id}]")), label)


def add_to_case(page, name, note=""):
    click_button(page, "Add to case")
    page.get_by_label("Case name").fill(name)
    page.get_by_label("Note (optional)").fill(note)
    click_button(page, "Add")


def download_report(page):
    with page.expect_download() as download:
        click_button(page, "Download report")
    archive = zipfile.ZipFile(download.value.path())
    return {name: archive.read(name) for name in archive.namelist()}


def find_file(files, suffix):
    return next(content for name, content in files.items() if name.endswith(suffix))


@pytest.mark.parametrize("options", [{}, PHONE_OPTIONS], ids=["desktop", "phone"])
def test_flow_from_a_witness_sentence_to_a_case_report(http, open_page, options):
    page = open_page(http, **options)
    submit_search(page, "She had long blonde hair and a red coat, in the lobby")
    assert_result_ids(page, "other", "first")
    mark_card(page, "first", "Confirm")
    mark_card(page, "other", "Reject")

    click_button(page, "Rank again")
    assert_result_ids(page, "second", "dark")
    for track_id in "dark", "second":
        mark_card(page, track_id, "Confirm")
    expect(page.locator("#review")).to_contain_text("3 confirmed, 1 rejected")

    page.get_by_role("link", name="Timeline").click()
    expect(page.locator(".entry b")).to_have_text(["1. lobby", "2. side-door", "3. side-door"])
    expect(page.locator(".interval")).to_have_text(["1 min 0 s later", "3 min 42 s later"])
    expect(page.locator("#timeline")).to_contain_text("not identification")
    if options:
        assert_fits_phone(page)

    add_to_case(page, "Theft 2026/17")
    page.get_by_label("Note on the case").fill("Reported by the cashier")
    page.get_by_label("Note on this track").last.fill("Leaves by the side door")
    if options:
        assert_fits_phone(page)
    report = find_file(download_report(page), ".html").decode()
    for text in "Theft 2026/17", "Reported by the cashier", "Leaves by the side door", "first", "second", "dark":
        assert text in report


def test_report_of_an_indexed_recording_has_its_clip_and_the_clips_hash(serve, index_recording, open_page):
    recording = index_recording()
    page = open_page(serve(recording.db), f"?view=timeline&tracks={recording.track.id}")
    add_to_case(page, "Hall")
    files = download_report(page)
    clip_hash = hashlib.sha256(find_file(files, "clip.mp4")).hexdigest()
    assert clip_hash in find_file(files, "manifest.json").decode()


def test_verdicts_survive_back_and_reload_until_they_are_cleared(http, open_page):
    page = open_page(http)
    page.locator("[data-id=first]").click()
    click_button(page.locator("#detail"), "Confirm")
    page.go_back()
    page.reload()
    expect(page.locator(".tile [aria-pressed=true]")).to_have_attribute("data-track-id", "first")
    click_button(page, "Clear")
    expect(page.locator("#review")).to_be_hidden()
    expect(page.locator("[aria-pressed=true]")).to_have_count(0)


def test_timeline_reports_deleted_and_overlapping_tracks(http, db, open_page):
    with open_store(db) as store:
        store.put_source(replace(LOBBY, key="second stream"), [make_person("beside", 11, (1,))])
    page = open_page(http, "?view=timeline&tracks=beside&tracks=gone&tracks=first")
    expect(page.locator("#timeline")).to_contain_text("Not shown: 1 track")
    expect(page.locator(".interval")).to_contain_text("3.0 s on the same camera")
    click_button(page.locator(".entry").last, "Remove")
    expect(page.locator(".entry > a")).to_have_attribute("data-id", "first")


def test_case_keeps_its_notes_as_text_and_can_be_deleted(http, open_page):
    page = open_page(http, "?track=first")
    add_to_case(page, MARKUP, "first note")
    page.get_by_role("link", name=MARKUP).click()
    note = page.get_by_label("Note on this track")
    expect(note).to_have_value("first note")
    note.fill("")
    page.get_by_label("Note on the case").fill(MARKUP)
    page.get_by_role("link", name="All cases").click()
    expect(page.locator("a.case")).to_contain_text(re.compile(f"{MARKUP}1 track.*{MARKUP}"))
    expect(page.locator(".injected")).to_have_count(0)

    page.locator("a.case").click()
    expect(note).to_have_value("")
    click_button(page, "Remove")
    click_button(page.locator(".form-dialog"), "Remove")
    expect(page.locator("#cases")).to_contain_text("This case has no tracks")
    click_button(page, "Delete case")
    click_button(page, "Delete")
    expect(page.locator("#cases")).to_contain_text("No cases yet")
    page.get_by_role("link", name="Search").click()
    assert "first" in list_result_ids(page)
