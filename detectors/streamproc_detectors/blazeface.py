"""MediaPipe's face detector as a head detector. It needs the `mediapipe` extra, and misses heads seen from behind."""

from pathlib import Path

import numpy as np
from mediapipe import Image, ImageFormat
from mediapipe.tasks.python import BaseOptions, vision

from streamproc_detectors.detections import MIN_SCORE, Detections
from streamproc_detectors.head import MIN_BOX_PX
from streamproc_detectors.nms import apply_weighted_nms

MODELS = Path(__file__).parent / "models" / "blazeface"
FACE_TO_HEAD = np.array([-0.08, -0.5, 1.08, 1.03])  # a head's edges, in face sizes from the face's top left corner
MIN_FACE_SCORE = 0.3


class BlazeFace:
    """A `Detector` that merges the results of the short-range and the full-range model."""

    def __init__(self) -> None:
        models = (BaseOptions(model_asset_buffer=path.read_bytes()) for path in sorted(MODELS.glob("*.tflite")))
        model_options = (vision.FaceDetectorOptions(model, min_detection_confidence=MIN_FACE_SCORE) for model in models)
        self._face_detectors = [vision.FaceDetector.create_from_options(options) for options in model_options]

    def __call__(self, rgb: np.ndarray, min_score: float = MIN_SCORE) -> Detections:
        image = Image(ImageFormat.SRGB, np.ascontiguousarray(rgb))
        faces = [face for detector in self._face_detectors for face in detector.detect(image).detections]
        boxes = [face.bounding_box for face in faces]
        origins = np.reshape([(box.origin_x, box.origin_y) for box in boxes], (-1, 2))
        sizes = np.reshape([(box.width, box.height) for box in boxes], (-1, 2))
        xyxy = (np.tile(origins, 2) + FACE_TO_HEAD * np.tile(sizes, 2)).clip(0, np.tile(rgb.shape[1::-1], 2))
        detections = Detections(xyxy, np.array([face.categories[0].score for face in faces]))
        return apply_weighted_nms(
            detections[(detections.sizes.min(1) >= MIN_BOX_PX) & (detections.scores >= min_score)]
        )
