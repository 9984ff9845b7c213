# Several cameras, with zones, alerts, recording and retention. docs/configuration.md leads to every key.
db: /var/lib/streamproc/index
http: 127.0.0.1:8080

# These apply to every camera that does not set its own.
fps: 5
min_head_px: 20

cameras:
  lobby:
    url: rtsp://192.0.2.10:554/stream1
    username: viewer
    password: ${LOBBY_PASSWORD}
    # Polygons of [x, y] points, from [0, 0] at the top left to [1, 1] at the bottom right.
    # `streamproc snapshot lobby --config site.yaml --out lobby.jpg` draws them.
    ignore:
      - [[0.8, 0.1], [1, 0.1], [1, 0.5], [0.8, 0.5]]  # a screen that shows advertisements
  side door:
    url: rtsp://192.0.2.11:554/stream1
    username: viewer
    password: ${DOOR_PASSWORD}
    fps: 8  # people cross this view in a second or two
    min_head_px: 40  # and are close, so the detector can work on a smaller image
    zones:
      - [[0.2, 0], [0.7, 0], [0.7, 1], [0.2, 1]]
  yard: http://192.0.2.12/video.mjpg
  desk:
    url: /dev/video0
    record: off

# Each matching track raises one alert. The words are those of `streamproc query`.
watchlists:
  blond: long blond hair
  red jacket at night:
    text: red jacket, no hat
    cameras: [side door]
    schedule: ["mon-fri 18:00-07:00", "sat,sun"]
    cooldown_s: 60

# Each gets every alert as a JSON POST.
webhooks:
  - url: http://127.0.0.1:8123/api/webhook/${HOOK_ID}

# Home Assistant discovers the cameras and the last alert through this broker.
mqtt:
  host: 127.0.0.1
  username: streamproc
  password: ${MQTT_PASSWORD}

# Keep the video from a few seconds before each track until after it.
record:
  mode: tracks

# Without this section no track is ever removed, and video only when the disk is nearly full.
retention:
  days: 30
  gigabytes: 200
