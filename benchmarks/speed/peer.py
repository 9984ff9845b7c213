"""The peer that pip can install: OpenCV's capture and MediaPipe's face detector, at five frames a second.

It only detects faces. Run it in an environment that has the `mediapipe` extra.
"""

import sys
from pathlib import Path

import cv2
from mediapipe import Image, ImageFormat
from mediapipe.tasks.python.vision import FaceDetector

from streamproc_detectors import blazeface

ANALYZED_FPS = 5
MODEL_PATH = Path(blazeface.__file__).parent / "models" / "blazeface" / "face_detection_full_range_sparse.tflite"

cv2.setNumThreads(1)
capture = cv2.VideoCapture(sys.argv[1], cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
frame_step = max(1, round(capture.get(cv2.CAP_PROP_FPS) / ANALYZED_FPS))
frame_index = face_count = 0
with FaceDetector.create_from_model_path(str(MODEL_PATH)) as detector:
    while capture.grab():
        if frame_index % frame_step == 0:
            rgb = cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)
            face_count += len(detector.detect(Image(ImageFormat.SRGB, rgb)).detections)
        frame_index += 1
print(face_count)
