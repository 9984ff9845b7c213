"""The live view and its notifications, in Chromium."""

import re
import signal
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support.browser import MARKUP, PHONE_OPTIONS, assert_fits_phone, click_button
from tests.support.camera_servers import HttpCameraServer, wait_until
from tests.support.clips import Walk
from tests.support.factories import make_stored_track, make_unit_vector
from tests.support.live_service import SimulatedService
from tests.support.watch_process import WatchProcess

# Records the page's notifications and tones. Headless Chromium can neither display nor play them.
RECORD_NOTIFICATIONS = """
window.notifications = [];
window.toneCount = 0;
window.Notification = class {
    static permission = "granted";
    static requestPermission = async () => "granted";
    constructor(title) { notifications.push(title); }
};
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (time) { toneCount++; start.call(this, time); };
"""


@pytest.fixture
def service(tmp_path):
    with closing(
        SimulatedService(tmp_path / "index", ["lobby", "gate"], watchlists={"blond": "blond hair"})
    ) as service:
        for camera in "lobby", "gate":
            service.set_up(camera)
        yield service


@pytest.fixture
def http(serve, service, tmp_path):
    return serve(tmp_path / "index", service.status)


@pytest.fixture
def page(http, open_page):
    page = open_page(http, "?view=live")
    expect(page.locator(".camera .state")).to_have_text(["up", "up"])
    return page


def make_blond_track(track_id, duration_s=4):
    return make_stored_track(track_id, color="blond", path=[[0, 100, 50, 140, 100], [duration_s, 900, 50, 940, 100]])


def show_until_alerted(service, http, camera, track):
    """The service loads a new watch list within a second, and applies it at a track's next report."""

    def report_track():
        service.show(camera, track)
        return http.get("/api/alerts", params={"track": track.id}).json()["alerts"]

    wait_until(report_track)


def test_outage_is_shown_on_the_camera_in_the_list_and_in_the_title(page, service):
    service.set_down("gate", MARKUP)
    expect(page.locator(".camera[data-state=down]")).to_contain_text(re.compile(f"gate.*Down since \\d+.*{MARKUP}"))
    expect(page.locator("#outages li", has_text=MARKUP)).to_contain_text("to now")
    expect(page).to_have_title(re.compile("^1 camera down"))
    expect(page.locator(".injected")).to_have_count(0)
    service.set_up("gate")
    expect(page.locator("#outages li", has_text=MARKUP)).not_to_contain_text("to now")
    expect(page).to_have_title("Live · streamproc")


def test_alert_is_acknowledged_on_its_card_or_on_its_track(page, service):
    service.show("lobby", make_blond_track("a"))
    service.show("gate", make_blond_track("b"))
    expect(page).to_have_title(re.compile(r"^\(2\) alerts"))
    click_button(page.locator("#alerts .tile").first, "Acknowledge")
    page.get_by_label("Unacknowledged only").check()
    expect(page.locator("#alerts .card")).to_have_count(1)

    page.locator("#alerts [data-id=a]").click()
    expect(page.locator(".alert-notice")).to_contain_text("Alert: blond")
    click_button(page.locator("#detail"), "Acknowledge")
    expect(page.locator(".alert-notice")).to_contain_text("Acknowledged")
    expect(page.locator("#alert-count")).to_be_hidden()


def test_older_alerts_can_be_listed_and_all_acknowledged(page, service):
    for index in range(26):
        service.show("lobby", make_blond_track(f"a{index}"))
    expect(page.locator("#alert-count")).to_have_text("26")
    click_button(page, "Show older alerts")
    expect(page.locator("#alerts .unacknowledged")).to_have_count(26)
    click_button(page, "Acknowledge all")
    expect(page.locator("#alerts .unacknowledged")).to_have_count(0)


def test_open_alert_keeps_updating_while_the_person_is_in_view(page, service):
    service.show("lobby", make_blond_track("a", 2.8))
    page.locator("#alerts .card").click()
    expect(page.locator("#detail dl")).to_contain_text("2.8 s, and still in view")
    service.show("lobby", make_blond_track("a", 18))
    expect(page.locator("#detail dl")).to_contain_text("18 s, and still in view")
    service.end_tracks("lobby")
    expect(page.locator("#alerts .duration")).to_have_text("18 s in view")
    expect(page.locator("#detail dl")).not_to_contain_text("still in view")


def test_watchlist_is_added_paused_and_removed(page, service, http):
    click_button(page, "Add a watch list")
    page.get_by_label("Name").fill("red/heads")
    page.get_by_label("Description", exact=True).fill("red hair and a limp")
    click_button(page, "Add")
    expect(page.locator(".form-dialog").get_by_role("alert")).to_contain_text("limp")
    page.get_by_label("Description", exact=True).fill("red hair")
    page.get_by_label("Expires after").select_option("1 hour")
    page.locator(".form-dialog").get_by_label("gate").check()
    click_button(page, "Add")
    row = page.locator(".watchlist", has_text="red/heads")
    expect(row).to_contain_text(re.compile("active.*red hair.*gate.*until"))

    show_until_alerted(service, http, "gate", make_stored_track("a", color="red"))
    expect(page.locator("#alerts .badge")).to_have_text("red/heads")
    click_button(row, "Pause")
    expect(row).to_contain_text("paused")
    assert service.watchlists.get_watchlist("red/heads").paused
    click_button(row, "Resume")
    expect(row).to_contain_text("active")

    click_button(row, "Remove")
    click_button(page.locator(".form-dialog"), "Remove")
    expect(row).to_have_count(0)


def test_watchlist_from_a_tracks_appearance_alerts_on_another_camera(page, service, http):
    clothing_vector = make_unit_vector(1)
    service.show("lobby", make_stored_track("a", clothing_vector=clothing_vector))
    page.locator("#arrivals .card").click()
    click_button(page, "Watch for")
    page.get_by_label("Name").fill("suspect")
    click_button(page, "Add")
    expect(page.locator(".watchlist", has_text="suspect")).to_contain_text("until")
    show_until_alerted(service, http, "gate", make_stored_track("b", clothing_vector=clothing_vector))
    expect(page.locator("#alerts [data-id=b] .badge")).to_have_text("suspect")


def test_only_new_alerts_notify_and_sound_also_in_another_view(page, service):
    service.show("lobby", make_blond_track("old"))
    page.get_by_role("switch", name="Sound").check()
    page.evaluate("localStorage.setItem('streamproc.notify', 'true')")
    page.add_init_script(RECORD_NOTIFICATIONS)
    page.reload()
    expect(page.locator("#alert-count")).to_have_text("1")
    page.get_by_role("link", name="Cases").click()
    assert page.evaluate("[notifications, toneCount]") == [[], 0]

    service.show("gate", make_blond_track("new"))
    expect(page.locator("#alert-count")).to_have_text("2")
    assert page.evaluate("[notifications, toneCount]") == [["blond on gate"], 2]


def test_server_without_cameras_lists_the_stored_alerts(serve, service, tmp_path, open_page):
    service.show("lobby", make_blond_track("a"))
    page = open_page(serve(tmp_path / "index"), "?view=live", **PHONE_OPTIONS)
    expect(page.get_by_text("watches no cameras")).to_be_visible()
    expect(page.locator("#alerts .card")).to_have_count(1)
    assert_fits_phone(page)


def test_stalled_service_is_not_blamed_on_a_camera(page, service):
    service.is_stalled = True
    expect(page.locator(".camera .state")).to_have_text(["unknown", "unknown"])
    expect(page.locator("#banner")).not_to_be_empty()
    expect(page).to_have_title(re.compile("^Server not responding"))


def test_real_service_shows_its_camera_plays_a_recorded_track_and_is_seen_to_hang(tmp_path, open_page):
    with closing(HttpCameraServer([Walk(0.5, 3, (0.3, 0.6))], seconds=8)) as camera:
        config = {"cameras": {"hall": camera.make_url()}, "record": {"mode": "tracks"}}
        with closing(WatchProcess(tmp_path, config=config)) as watch:
            watch.wait_for_log("the web page is at")
            page = open_page(watch.http, "?view=live")
            expect(page.locator(".camera img")).not_to_have_js_property("naturalWidth", 0)
            page.locator("#arrivals .card").last.click()
            expect(page.locator("video")).not_to_have_js_property("currentTime", 0)
            click_button(page, "Close")

            watch.process.send_signal(signal.SIGSTOP)
            expect(page.locator("#banner")).to_contain_text("not responding")
            expect(page.locator(".camera .state")).to_have_text("unknown")
            watch.process.send_signal(signal.SIGCONT)
            expect(page.locator(".camera .state")).to_have_text("up")
