import shutil
import time
from contextlib import ExitStack, closing

import pytest

from tests.support.camera_servers import RtspServer
from tests.support.clips import Walk, write_clip
from tests.support.live_service import SimulatedService
from tests.support.watch_process import WatchProcess


@pytest.fixture(scope="session")
def pacing_walks():
    """One person who is always in view and moving, in a loop of five seconds."""
    return Walk(0, 2.5, (0.3, 0.6)), Walk(2.5, 5, (0.6, 0.3))


@pytest.fixture(scope="session")
def pacing_clip(tmp_path_factory, pacing_walks):
    return write_clip(tmp_path_factory.mktemp("pacing") / "clip.ts", 5, pacing_walks)


@pytest.fixture(scope="session")
def mediamtx():
    if not shutil.which("mediamtx"):
        pytest.skip("the RTSP server mediamtx is not on PATH")


@pytest.fixture
def close_on_teardown():
    with ExitStack() as stack:
        yield lambda resource: stack.enter_context(closing(resource))


@pytest.fixture
def start_rtsp_server(mediamtx, tmp_path, close_on_teardown):
    return lambda *arguments, **options: close_on_teardown(RtspServer(tmp_path, *arguments, **options))


@pytest.fixture
def start_watch(tmp_path, close_on_teardown):
    yield lambda *arguments, **options: close_on_teardown(WatchProcess(tmp_path, *arguments, **options))
    print(*(log.read_text() for log in tmp_path.glob("*.log")))


@pytest.fixture
def simulate(tmp_path, close_on_teardown):
    """Starts a service with a simulated clock, whose cameras `door` and `yard` are up."""

    def start(now=None, cameras=("door", "yard"), **watchlists):
        service = close_on_teardown(SimulatedService(tmp_path, cameras, watchlists, now or time.time() - 1000))
        for camera in cameras:
            service.set_up(camera)
        return service

    return start
