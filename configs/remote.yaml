# Queries, events and the web page for other machines. First make the keys, beside this file:
#   streamproc keygen keys/server
#   streamproc keygen keys/clients/reception
cameras:
  door: rtsp://admin:${DOOR_PASSWORD}@192.0.2.10:554/stream1

bind: tcp://0.0.0.0:5555
events: tcp://0.0.0.0:5556
key: keys/server.key_secret
clients:
  - keys/clients  # every .key file in this directory

# This needs a token in the environment variable STREAMPROC_HTTP_TOKEN.
http: 0.0.0.0:8080
