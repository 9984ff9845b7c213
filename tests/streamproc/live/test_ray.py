import time

from tests.support.camera_servers import Publisher, wait_until
from tests.support.ray_cluster import start_two_nodes

CAMERAS = "a", "b", "c", "d"


def test_cameras_spread_over_the_nodes_and_move_when_one_is_killed(
    start_rtsp_server, start_watch, close_on_teardown, pacing_clip
):
    server = start_rtsp_server("hunter#2")
    close_on_teardown(Publisher(server.make_url("a"), pacing_clip))
    cameras = dict.fromkeys(CAMERAS, server.make_url("a", "admin:hunter#2@"))
    config = {"cameras": cameras, "fps": 2, "record": "tracks", "retention": {"min_free_gigabytes": 0}}
    with start_two_nodes() as cluster:
        watch = start_watch("--ray", cluster.address, config=config, env=cluster.env)
        for camera in CAMERAS:
            watch.wait_for_event(f"track.new/{camera}")
        killed_at = time.time()
        cluster.kill_second_node()

        def list_moved_cameras():
            return [camera for camera in CAMERAS if watch.get_events(f"camera/{camera}", killed_at, up=False)]

        wait_until(list_moved_cameras)
        wait_until(lambda: all(watch.get_events(f"track.new/{camera}", killed_at) for camera in list_moved_cameras()))
        moved_cameras = list_moved_cameras()
        assert watch.terminate() == 0

    assert len(moved_cameras) < len(CAMERAS)
    for camera in moved_cameras:
        assert any("worker" in outage["reason"] for outage in watch.query_tracks(camera=camera).outages)
    for camera in CAMERAS:
        ended_ids = {event["id"] for event in watch.get_events(f"track.end/{camera}")}
        assert {track.id for track in watch.query_tracks(camera=camera)} == ended_ids
        assert list(watch.db.glob(f"recordings/{camera}/*/*.mkv"))
    assert "hunter" not in watch.read_log()
