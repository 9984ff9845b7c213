"""A track's dialog, in Chromium."""

import re
import zipfile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import streamproc
from streamproc.server.http import tracks
from tests.support.browser import click_button, list_result_ids
from tests.support.clips import SIZE, Walk, render_frame, render_room

SAMPLE_SIZE = 96, 54
# Seeks, and returns the frame's RGBA pixels at SAMPLE_SIZE and the center of the head box in fractions of the frame.
SAMPLE_PLAYER = """async (video, seconds) => {
    video.pause();
    await new Promise((resolve) => Object.assign(video, {onseeked: resolve, currentTime: seconds}));
    await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
    const context = new OffscreenCanvas(96, 54).getContext("2d");
    context.drawImage(video, 0, 0, 96, 54);
    const [box, frame] = [document.querySelector(".head-outline"), video].map((node) => node.getBoundingClientRect());
    const scale = Math.min(frame.width / video.videoWidth, frame.height / video.videoHeight);
    const dx = (box.left + box.right - frame.left - frame.right) / 2;
    const dy = (box.top + box.bottom - frame.top - frame.bottom) / 2;
    const center = [0.5 + dx / scale / video.videoWidth, 0.5 + dy / scale / video.videoHeight];
    return [[...context.getImageData(0, 0, 96, 54).data], center];
}"""
WAIT_FOR_PLAYBACK = (
    "video => new Promise((resolve) => (video.ontimeupdate = () => video.currentTime > 0.2 && resolve()))"
)


def locate_person(rgb):
    """Return the mean x of the pixels that differ from the empty room, as a fraction of the width."""
    background = np.array(Image.fromarray(render_room()).resize(SAMPLE_SIZE), float)
    is_foreground = np.abs(np.array(rgb, float) - background).max(axis=2) > 50
    return np.nonzero(is_foreground)[1].mean() / SAMPLE_SIZE[0]


@pytest.mark.parametrize(("name", "codec"), [("a.avi", "mpeg4"), ("a.ts", "libx265"), ("a.mp4", "libx264")])
def test_clip_plays_with_the_head_marked_for_any_codec(serve, index_recording, open_page, name, codec):
    db, _, walk, track = index_recording(name=name, codec=codec)
    http = serve(db)
    page = open_page(http)
    page.locator(f"[data-id={track.id}]").click()
    video = page.locator("video")
    video.evaluate(WAIT_FOR_PLAYBACK)

    clip_start_s = float(http.get(f"/api/tracks/{track.id}/clip").headers["Clip-Start"])
    for seconds in 2.75, 3.45:
        pixels, center = video.evaluate(SAMPLE_PLAYER, seconds - clip_start_s)
        actual_frame = np.reshape(pixels, (*SAMPLE_SIZE[::-1], 4))[..., :3]
        expected_frame = Image.fromarray(render_frame(seconds, [walk])).resize(SAMPLE_SIZE)
        assert locate_person(actual_frame) == pytest.approx(locate_person(expected_frame), abs=0.04)
        assert np.multiply(center, SIZE) == pytest.approx(walk.get_center(seconds), abs=walk.head_px / 2)
    video.evaluate(SAMPLE_PLAYER, 0)
    expect(page.locator(".head-outline")).to_be_hidden()


def test_long_track_plays_through_its_parts(serve, index_recording, open_page, monkeypatch):
    monkeypatch.setattr(tracks, "CLIP_PART_S", 1)
    recording = index_recording(Walk(1, 3.6))
    page = open_page(serve(recording.db), f"?track={recording.track.id}")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"Part ([2-4]) of \1"))
    expect(page.locator("video")).to_have_js_property("ended", True)


def test_moved_recording_shows_the_stored_frame_with_the_path(http, open_page):
    page = open_page(http, "?track=t1")
    expect(page.get_by_role("dialog")).to_contain_text("has been moved")
    for selector in ".stage img", ".crops img":
        expect(page.locator(selector)).to_have_js_property("naturalWidth", 32)
    expect(page.locator(".stage polyline")).to_have_attribute("points", "120,75 320,75")
    page.get_by_label("Path").uncheck()
    expect(page.locator(".stage .path")).to_be_hidden()


def test_unknown_track_is_named_without_advice_for_the_command_line(http, open_page):
    error = open_page(http, "?track=gone").get_by_role("alert")
    expect(error).to_contain_text("no track 'gone'")
    expect(error).not_to_contain_text("streamproc")


def test_more_like_this_ranks_by_appearance_and_says_that_it_is_not_identification(http, db, open_page):
    page = open_page(http, "?camera=lobby")
    page.locator("[data-id=t1]").click()
    page.get_by_role("link", name="More like this").click()
    expect(page.locator("#answer")).to_contain_text(re.compile("not identif"))
    expect(page.get_by_role("dialog")).to_be_hidden()
    expected_ids = [track.id for track in streamproc.query(like="t1", match="appearance", db=db)]
    assert "t5" in expected_ids
    assert list_result_ids(page) == expected_ids


def test_export_shows_progress_and_then_saves_the_files(http, open_page):
    page = open_page(http, "?track=t1")
    held_routes = []
    page.route("**/export", lambda route: held_routes.append(route))
    with page.expect_request("**/export"):
        click_button(page, "Export")
    expect(page.get_by_role("button", name="Exporting…")).to_be_disabled()
    with page.expect_download() as download:
        page.unroute_all()  # which sends the held request
    assert download.value.suggested_filename == "t1.zip"
    assert "t1/record.json" in zipfile.ZipFile(download.value.path()).namelist()


def test_export_shows_its_error(http, open_page):
    page = open_page(http, "?track=t1")
    expect(page.locator("#detail dl")).to_be_visible()
    http.delete("/api/tracks/t1")
    click_button(page, "Export")
    expect(page.locator(".record .actions").get_by_role("alert")).to_contain_text("no track 't1'")


def test_forget_asks_first_and_then_erases(http, open_page):
    page = open_page(http, "?like=t1&match=appearance&track=t1")
    click_button(page, "Forget")
    click_button(page, "Cancel")
    assert http.get("/api/tracks/t1").is_success
    click_button(page, "Forget")
    click_button(page.locator(".form-dialog"), "Forget")
    expect(page.locator(".card")).to_have_count(6)  # the track is no longer the search's example either
    expect(page.locator("#detail")).to_be_hidden()
    assert http.get("/api/tracks/t1").status_code == 404
