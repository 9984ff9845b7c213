"""Generates docs/web.jpg: `python -m docs.screenshot`. Needs the test extra and Chromium.

Three freely licensed photographs move past three synthetic cameras. Everything else is the product's output.
"""

import os
import tempfile
from contextlib import chdir, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import cv2
import numpy as np
from matplotlib.cbook import get_sample_data
from skimage import data

import streamproc
from streamproc.media.encoder import VideoWriter
from streamproc.media.image_file import read_image
from streamproc.search.searcher import Searcher
from streamproc.server.http import serve_http
from tests.support.browser import launch_chromium

FRAME_WIDTH, FRAME_HEIGHT = 640, 360
FPS = 5
RECORDING_S = 150
APPEARANCE_S = 3
HEAD_Y = 80
SPEED_PX_PER_S = 50
TRUNCATED_CAMERA = "car park"  # so that the page has a gap in coverage to show
DESCRIPTION = "woman with short blond hair and an orange jacket"


class Portrait(NamedTuple):
    rgb: np.ndarray
    head_center: tuple[int, int]
    head_height_px: int


COLLINS = Portrait(data.astronaut(), (225, 100), 170)
HOPPER = Portrait(read_image(get_sample_data("grace_hopper.jpg", asfileobj=False)), (262, 180), 310)
CAMERAMAN = Portrait(np.dstack([data.camera()] * 3), (212, 130), 135)
APPEARANCES = {  # by camera and start second
    "lobby": {4: COLLINS, 22: HOPPER, 49: CAMERAMAN, 61: COLLINS, 96: HOPPER, 139: COLLINS},
    "side door": {22: COLLINS, 49: HOPPER, 61: CAMERAMAN, 70: COLLINS, 118: CAMERAMAN, 144: HOPPER},
    "car park": {12: CAMERAMAN, 38: COLLINS, 61: HOPPER, 120: COLLINS, 135: HOPPER},
}


def render_frame(seconds: float, appearances: dict[int, Portrait]) -> np.ndarray:
    """The size and direction of an appearance vary with its start second."""
    frame = np.full((FRAME_HEIGHT, FRAME_WIDTH, 3), 150, np.uint8)
    for start_s, portrait in appearances.items():
        if not start_s <= seconds < start_s + APPEARANCE_S:
            continue
        scale = (80 + start_s % 5 * 10) / portrait.head_height_px
        direction = (-1) ** start_s
        head_x = FRAME_WIDTH / 2 + direction * SPEED_PX_PER_S * (seconds - start_s - APPEARANCE_S / 2)
        scaled = cv2.resize(portrait.rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        center_x, center_y = np.multiply(portrait.head_center, scale)
        transform = np.array([[direction, 0, head_x - direction * center_x], [0, 1, HEAD_Y - center_y]])
        cv2.warpAffine(scaled, transform, (FRAME_WIDTH, FRAME_HEIGHT), frame, borderMode=cv2.BORDER_TRANSPARENT)
    return frame


def build_index(db: Path) -> None:
    """Write each camera's recording under the working directory, and index it into `db`."""
    for camera, appearances in APPEARANCES.items():
        path = Path(camera, "0900.mp4")
        path.parent.mkdir()
        with VideoWriter(path, FPS) as writer:
            for seconds in np.arange(0, RECORDING_S, 1 / FPS):
                writer.write(render_frame(seconds, appearances), seconds)
        if camera == TRUNCATED_CAMERA:
            os.truncate(path, path.stat().st_size * 6 // 10)
        with suppress(streamproc.InputError):  # raised for the truncated file, after its tracks are stored
            streamproc.index(path.parent, db=db, start="2027-01-04 09:00", workers=1)


def main() -> None:
    output_path = Path(__file__).with_name("web.jpg")
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        db = Path("index")
        build_index(db)
        with Searcher(db) as searcher, serve_http(searcher, "127.0.0.1:0") as url, launch_chromium() as browser:
            page = browser.new_page(viewport={"width": 1440, "height": 860}, device_scale_factor=1.25)
            page.goto(f"{url}?{urlencode({'text': DESCRIPTION})}")
            for index in range(2):
                page.get_by_role("button", name="Confirm").nth(index).click()
            page.wait_for_function("[...document.querySelectorAll('.card img:not(.mask)')].every((i) => i.complete)")
            page.screenshot(path=output_path, quality=85)


if __name__ == "__main__":
    main()
