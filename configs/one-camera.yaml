# The minimum that `streamproc watch --config one-camera.yaml` needs.
cameras:
  # ${DOOR_PASSWORD} stands for that environment variable.
  door: rtsp://admin:${DOOR_PASSWORD}@192.0.2.10:554/stream1
