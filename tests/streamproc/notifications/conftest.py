from contextlib import closing

import pytest

from streamproc.config.live import LiveConfig
from streamproc.notifications.service import send_notifications
from tests.support.factories import make_stored_track
from tests.support.live_service import SimulatedService


class NotifyingService(SimulatedService):
    def notify(self, **config):
        return send_notifications(LiveConfig(**config), self.alerts, self.status.get_status)

    def raise_alert(self, track_id, color="blond", **options):
        self.show("door", make_stored_track(track_id, color=color, **options))
        self.end_tracks("door")


@pytest.fixture
def service(tmp_path):
    watchlists = {"blond": "blond hair", "red": "red hair"}
    with closing(NotifyingService(tmp_path / "index", ["door", "Side/Gate #2"], watchlists)) as service:
        yield service
