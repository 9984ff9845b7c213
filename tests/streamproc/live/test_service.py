"""`streamproc watch` from start to exit, against real cameras."""

import io
import json
import os
import signal
import stat
import time
from pathlib import Path
from urllib.parse import quote

import pytest
from PIL import Image

import streamproc
from streamproc.server.zeromq.keys import generate_key_pair
from streamproc.store import open_store
from tests.support.camera_servers import HttpCameraServer, Publisher, find_free_port, wait_until
from tests.support.clips import Walk, read_frames, render_frame, write_clip
from tests.support.notification_servers import WebhookReceiver
from tests.support.small_disk import mount_small_disk

PASSWORD = "s3#cr@e/t%41word"
ANY_HAIR = "black, brown, blond, red or gray hair"
RIGHT_HALF = [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]
NO_RESERVE = {"min_free_gigabytes": 0}


@pytest.fixture
def camera_url(start_rtsp_server, close_on_teardown, pacing_clip):
    return close_on_teardown(Publisher(start_rtsp_server().make_url("a"), pacing_clip)).url


def has_exited(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False


def test_passwords_with_symbols_work_and_appear_nowhere(
    start_rtsp_server, start_watch, close_on_teardown, cli, tmp_path
):
    server, http_camera = start_rtsp_server(PASSWORD), close_on_teardown(HttpCameraServer([], 1, PASSWORD))
    close_on_teardown(Publisher(server.make_url("a"), write_clip(tmp_path / "empty.ts", 2, [], size=(160, 96))))
    plain, encoded, wrong = f"admin:{PASSWORD}@", f"admin:{quote(PASSWORD, safe='')}@", f"admin:{PASSWORD}x@"
    accepted = {
        "plain": server.make_url("a", plain),
        "encoded": server.make_url("a", encoded),
        "separate": {"url": server.make_url("a"), "username": "admin", "password": "${SECRET}"},
        "mjpeg": http_camera.make_url(plain),
    }
    refused = {"wrong": server.make_url("a", wrong), "wrong mjpeg": http_camera.make_url(wrong)}
    config = {"cameras": accepted | refused, "record": "continuous", "retention": NO_RESERVE}
    unnamed_url = server.make_url("absent", encoded)
    watch = start_watch(*accepted, *refused, unnamed_url, config=config, env=os.environ | {"SECRET": PASSWORD})
    for camera in accepted:
        watch.wait_for_event(f"camera/{camera}", up=True)
    for camera in refused:
        assert watch.wait_for_event(f"camera/{camera}", up=False)["reason"].startswith("wrong user name or password")
    watch.wait_for_event(f"camera/127.0.0.1:{server.port}/absent", up=False)
    outputs = [watch.http.get(path).text for path in ("health", "metrics", "api/live", "api/outages")]

    failed = cli("snapshot", http_camera.make_url(wrong), "--out", tmp_path / "a.png", "--debug")
    assert "wrong user name or password" in failed.stderr
    os.killpg(watch.process.pid, signal.SIGINT)  # as Ctrl-C does
    assert watch.wait() == 0
    assert "Traceback" not in watch.read_log()
    outputs += [watch.read_log(), failed.stdout, failed.stderr, json.dumps(watch.events)]
    outputs += [f"{path} {path.read_bytes().decode('latin-1')}" for path in watch.db.rglob("*") if path.is_file()]
    assert not [text for text in outputs if any(part in text for part in ("s3#cr", "s3%23cr", "41word", "tAword"))]
    assert stat.S_IMODE(watch.db.stat().st_mode) == 0o700


def test_alert_is_acknowledged_and_delivered_after_a_kill_and_a_restart(
    start_watch, camera_url, close_on_teardown, cli
):
    port = find_free_port()
    config = {"cameras": {"hall": camera_url}, "webhooks": [f"http://127.0.0.1:{port}/${{HOOK}}"]}
    environment = os.environ | {"HOOK": "s3cret-path"}
    watch = start_watch(config=config | {"watchlists": {"anyone": ANY_HAIR}}, env=environment)
    event = watch.wait_for_event("alert/anyone")
    watch.wait_for_log("webhooks.0: the connection failed")
    with streamproc.Client(watch.bind, 60) as client:
        assert event["id"] in [track.id for track in client.query()]
        assert event["alert_id"] in [alert.id for alert in client.alerts()]
    worker_pid = watch.get_worker_pid("hall")
    watch.close()
    assert "s3cret" not in watch.read_log()
    wait_until(lambda: has_exited(worker_pid))

    receiver = close_on_teardown(WebhookReceiver(port=port))
    restarted = start_watch(config=config, env=environment)
    assert wait_until(lambda: receiver.alerts)[0]["id"] == event["alert_id"]
    restarted.wait_for_event("camera/hall", up=True)
    assert restarted.http.get(f"api/alerts/{event['alert_id']}").json()["alert"]["acknowledged"] is False
    assert cli("alerts", "--acknowledge", event["alert_id"], "--connect", restarted.bind).returncode == 0
    assert restarted.terminate() == 0
    assert [alert.id for alert in streamproc.list_alerts(acknowledged=True, db=watch.db)] == [event["alert_id"]]
    assert "not watched" in [outage["reason"] for outage in restarted.query_tracks().outages if outage["ended_at"]]


def test_recorded_track_survives_a_kill_and_is_exported_reanalyzed_and_forgotten(
    start_watch, camera_url, cli, tmp_path
):
    watch = start_watch(config={"cameras": {"hall": camera_url}, "record": {"mode": "tracks"}, "retention": NO_RESERVE})
    first = watch.wait_for_event("track.new/hall")
    with open_store(watch.db) as store:
        source_key = store.get_track_source(first["id"]).key
        wait_until(lambda: store.list_segments(source_key, first["end_s"] + 5))
        watch.close()
        segments, track = store.list_segments(source_key), store.get_track(first["id"])
    assert all(read_frames(segment.path) for segment in segments)

    [directory] = streamproc.export(track.id, tmp_path / "export", db=watch.db)
    frames = read_frames(directory / "clip.mp4")
    assert frames[-1].seconds >= min(track.end_s, segments[-1].end_s) - track.start_s - 0.2
    assert cli("index", "--reanalyze", "--db", watch.db).returncode == 0
    assert track.id in [track.id for track in watch.query_tracks()]

    streamproc.forget([track.id for track in watch.query_tracks()], db=watch.db)
    assert not any(Path(segment.path).exists() for segment in segments)


def test_alerts_reach_every_interface_on_a_full_disk(start_watch, camera_url, close_on_teardown, tmp_path):
    receiver = close_on_teardown(WebhookReceiver())
    config = {"cameras": {"hall": camera_url}, "webhooks": [receiver.url], "record": "tracks", "retention": NO_RESERVE}
    with mount_small_disk(tmp_path / "disk", 40_000_000) as disk:
        prefix = "nsenter", f"--target={disk.pid}", "--user", "--mount", "--preserve-credentials"
        watch = start_watch(
            config=config | {"watchlists": {"anyone": {"text": ANY_HAIR}}}, db=disk.mount_point, prefix=prefix
        )
        watch.wait_for_event("alert/anyone")
        disk.fill()
        watch.wait_for_log("the disk is full")
        restarted_at = time.time()
        os.kill(watch.get_worker_pid("hall"), signal.SIGKILL)  # so that the person gets a new track
        alert_id = watch.wait_for_event("alert/anyone", restarted_at)["alert_id"]

        status = watch.http.get("api/live").json()
        assert alert_id in [alert["id"] for alert in status["alerts"]]
        assert status["problem"]
        assert status["cameras"][0]["up"]
        assert watch.http.get(f"api/alerts/{alert_id}/image").status_code == 200
        with streamproc.Client(watch.bind, 60) as client:
            assert alert_id in [alert.id for alert in client.alerts()]
        wait_until(lambda: alert_id in [alert["id"] for alert in receiver.alerts])

        (disk.path / "filler").unlink()
        wait_until(lambda: watch.http.get(f"api/alerts/{alert_id}").json()["alert"]["stored"])
        wait_until(lambda: watch.http.get("health").status_code == 200)
        assert watch.terminate() == 0


def test_nothing_is_recorded_by_default_and_the_preview_shows_the_zones(start_watch, camera_url):
    watch = start_watch(config={"cameras": {"hall": {"url": camera_url, "ignore": [RIGHT_HALF]}}})
    watch.wait_for_event("track.new/hall")
    with Image.open(io.BytesIO(watch.http.get("api/live/image", params={"camera": "hall"}).content)) as preview:
        assert preview.getpixel((460, 250))[0] > render_frame(0, [])[250, 460, 0] + 10
    assert watch.terminate() == 0
    assert not (watch.db / "recordings").exists()


def test_retention_bounds_the_recordings(start_watch, start_rtsp_server, close_on_teardown, tmp_path):
    clip = write_clip(tmp_path / "noise.ts", 2, [], size=(160, 96), noise=40.0, options={"crf": "1"})
    url = close_on_teardown(Publisher(start_rtsp_server().make_url("a"), clip)).url
    limit_bytes = 3 * clip.stat().st_size + 200_000  # one segment and the database, but not two segments
    retention = NO_RESERVE | {"gigabytes": limit_bytes / 1e9}
    watch = start_watch(config={"cameras": {"hall": url}, "record": "continuous", "retention": retention})
    [first_path, *_] = wait_until(lambda: sorted(watch.db.glob("recordings/hall/*/*.mkv")))
    wait_until(lambda: not first_path.exists())
    assert list(watch.db.glob("recordings/hall/*/*.mkv"))


def test_camera_removed_from_the_configuration_stops_counting_as_down(start_watch):
    assert start_watch("old=/dev/absent-camera", "--duration", 1).wait() == 0
    watch = start_watch("new=/dev/absent-camera", "--duration", 1)
    assert watch.wait() == 0
    assert {outage["camera"] for outage in watch.query_tracks().outages if not outage["ended_at"]} == {"new"}


def test_client_without_the_key_or_the_token_gets_nothing(start_watch, close_on_teardown, pacing_walks, tmp_path):
    (server_key, _), (_, allowed_key), (_, other_key) = (
        generate_key_pair(tmp_path / name) for name in ("server", "allowed", "other")
    )
    url = close_on_teardown(HttpCameraServer(pacing_walks)).make_url()
    config, token = {"key": "server.key_secret", "clients": ["allowed.key"]}, "t" * 20
    environment = os.environ | {"STREAMPROC_HTTP_TOKEN": token}
    watch = start_watch(f"door={url}", config=config, keys=(allowed_key, server_key), env=environment)
    outsiders = [close_on_teardown(watch.create_subscriber(*keys)) for keys in [(), (other_key, server_key)]]
    watch.wait_for_event("track.new/door")
    with streamproc.Client(watch.bind, 60, key=allowed_key, server_key=server_key) as client:
        assert client.query(include_stationary=True)
    with streamproc.Client(watch.bind, 1) as client, pytest.raises(TimeoutError):
        client.alerts()
    paths = "health", "metrics", "api/alerts", "api/live/image?camera=door"
    assert {watch.http.get(path).status_code for path in paths} == {401}
    assert watch.http.get("api/alerts", headers={"Authorization": f"Bearer {token}"}).status_code == 200
    assert watch.terminate() == 0
    assert watch.get_events("track.end/door")
    assert not any(socket.poll(0) for socket in outsiders)


@pytest.mark.parametrize(
    ("arguments", "config", "message"),
    [
        (["--events", "tcp://*:*"], "", "CURVE keys"),
        (["--duration", "0"], "", "--duration must be above 0"),
        (["--ray", "no-port"], "", "is a local camera"),
        ([], "watchlists: {odd: xylophone}", "watchlists.odd:"),
        ([], "webhooks: ['${UNSET_HOOK}']", "webhooks.0: the environment variable UNSET_HOOK is not set"),
        ([], "provider: AbsentExecutionProvider", "AbsentExecutionProvider"),
        ([], "hwaccel: absent", "'absent'"),
    ],
)
def test_wrong_or_unsafe_usage_exits_2(cli, tmp_path, arguments, config, message):
    (tmp_path / "site.yaml").write_text(f"db: index\nbind: tcp://127.0.0.1:*\nevents: tcp://127.0.0.1:*\n{config}")
    result = cli("watch", "/dev/absent-camera", "--config", tmp_path / "site.yaml", "--duration", 60, *arguments)
    assert result.returncode == 2
    assert message in result.stderr.splitlines()[-1]


def test_snapshot_shows_the_zones_and_the_heads_with_their_sizes(close_on_teardown, cli, tmp_path):
    camera = close_on_teardown(HttpCameraServer([Walk(0, 5, (0.25, 0.25)), Walk(0, 5, (0.75, 0.75))], 1))
    (tmp_path / "site.yaml").write_text(
        json.dumps({"cameras": {"door": {"url": camera.make_url(), "ignore": [RIGHT_HALF]}}})
    )
    result = cli("snapshot", "door", "--config", tmp_path / "site.yaml", "--out", tmp_path / "door.png")
    labels = result.stdout.partition("heads: ")[2].split(", ")
    assert sorted("outside the zones" in label for label in labels) == [False, True]
    assert [int(label.split()[0]) for label in labels] == pytest.approx([60, 60], abs=20)
    with Image.open(tmp_path / "door.png") as drawing:
        scene = render_frame(0, [])
        assert drawing.getpixel((460, 250))[0] > scene[250, 460, 0] + 10
        assert drawing.getpixel((200, 250)) == pytest.approx(scene[250, 200].tolist(), abs=6)
