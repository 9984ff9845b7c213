import csv
import hashlib
import io
import json
import re
import zipfile
from dataclasses import replace
from functools import reduce
from operator import getitem

import av
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from opentelemetry import trace
from PIL import Image

import streamproc
from streamproc.alerts.history import AlertHistory
from streamproc.audit import read_audit_log
from streamproc.config.loader import RemoteServer
from streamproc.search.query import Query
from streamproc.search.searcher import Searcher
from streamproc.server.http import tracks
from streamproc.server.zeromq.operations import Operations
from streamproc.server.zeromq.server import handle_request
from streamproc.store import open_store
from tests.support.clips import Walk
from tests.support.factories import LOBBY, make_stored_track

JSON_SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8)


def get_page_prefix(http):
    return re.search(r'src="(page/\w+)/main.js"', http.get("/").text)[1]


@pytest.mark.parametrize(
    "filters",
    [{}, {"text": "long blond hair, side door"}, {"like": "t1", "limit": 2}, {"color": "plaid"}, {"like": "absent"}],
)
def test_query_gets_the_same_reply_as_over_zeromq(http, db, filters):
    with Searcher(db) as searcher:
        expected = handle_request(
            Operations(searcher, AlertHistory(searcher.store)), [json.dumps({"op": "query", **filters}).encode()]
        )
    response = http.post("/api/query", json=filters)
    assert response.json() | {"next": None} == json.loads(json.dumps(expected)) | {"next": None}  # a cursor has a time
    assert response.is_success == expected["ok"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.sampled_from(list(Query.model_fields)), JSON_SCALARS | st.lists(JSON_SCALARS), max_size=3))
def test_any_json_object_gets_a_result_or_a_client_error(http, message):
    response = http.post("/api/query?histogram=5", content=json.dumps(message))
    assert (response.status_code, response.json()["ok"]) in [(200, True), (400, False), (404, False)]


@pytest.mark.parametrize("body", [b"{", b"[]", b"\xff", b"[" * 100_000], ids=["truncated", "list", "binary", "nested"])
def test_body_that_is_not_a_json_object_is_rejected(http, body):
    response = http.post("/api/query", content=body)
    assert response.status_code == 400
    assert "JSON object" in response.json()["error"]["message"]


@pytest.mark.parametrize(
    ("path", "code"), [("/api/nothing", "not_found"), ("/api/tracks/t1/clip?part=x", "bad_request")]
)
def test_framework_errors_have_the_protocols_shape(http, path, code):
    assert http.get(path).json()["error"]["code"] == code


def test_internal_error_is_logged_and_not_disclosed(http, monkeypatch, caplog):
    monkeypatch.setattr(Searcher, "get_stats", lambda _: 1 / 0)
    response = http.get("/api/stats")
    assert (response.status_code, response.json()["error"]["code"]) == (500, "server_error")
    assert "ZeroDivisionError" in caplog.text
    assert "ZeroDivisionError" not in response.text


def test_requests_are_not_traced_even_if_the_process_has_a_tracer_provider(serve, db, monkeypatch):
    tracer_names = []

    class RecordingProvider(trace.TracerProvider):
        def get_tracer(self, name, *_, **__):
            tracer_names.append(name)
            return trace.NoOpTracer()

    monkeypatch.setattr(trace, "get_tracer_provider", RecordingProvider)
    assert serve(db).get("/api/tracks/t1").is_success
    assert tracer_names == []


def test_searches_exports_and_deletions_are_audited_as_http(http, db):
    http.post("/api/query", json={"text": "blond"})
    http.get("/api/tracks/t1/export")
    http.delete("/api/tracks/t1")
    events = [(event.action, event.interface) for event in read_audit_log(db=db)]
    assert events == [("search", "http"), ("export", "http"), ("forget", "http")]


def test_histogram_counts_every_match_and_not_only_the_page(http):
    reply = http.post("/api/query?histogram=2", json={"limit": 1}).json()
    assert (len(reply["results"]), reply["histogram"]["counts"], reply["histogram"]["undated"]) == (1, [4, 2], 1)


def test_csv_has_every_match_or_is_refused(http, monkeypatch):
    assert len(list(csv.DictReader(io.StringIO(http.post("/api/query.csv", json={"limit": 0}).text)))) == 7
    monkeypatch.setattr("streamproc.search.searcher.MAX_PAGE", 3)
    assert "7 tracks match" in http.post("/api/query.csv", json={"limit": 0}).json()["error"]["message"]
    assert len(http.post("/api/query.csv", json={"limit": 2}).text.splitlines()) == 3


def test_csv_is_refused_if_a_server_does_not_answer(serve, db, tmp_path):
    servers = [RemoteServer(endpoint=f"ipc://{tmp_path}/south", timeout=0.1)]
    response = serve(db, servers=servers).post("/api/query.csv")
    assert "south did not answer" in response.json()["error"]["message"]


def test_file_name_that_is_not_unicode_breaks_no_reply(http, db):
    with open_store(db) as store:
        store.put_source(replace(LOBBY, key="odd", name="caf\udce9.mp4"), [make_stored_track("odd")])
    assert http.get("/api/tracks/odd").json()["track"]["source"] == "caf\udce9.mp4"
    assert http.post("/api/query.csv").is_success


def test_openapi_describes_the_query_and_its_reply(http):
    document = http.get("/openapi.json").json()
    body = document["paths"]["/api/query"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    schemas, reply = document["components"]["schemas"], http.post("/api/query").json()
    assert list(body["properties"]) == list(Query.model_fields)
    for reference in re.findall(r'"\$ref": "#/(.*?)"', json.dumps(document)):
        assert reduce(getitem, [key.replace("~1", "/") for key in reference.split("/")], document)
    assert schemas["SearchReply"]["properties"].keys() == reply.keys()
    assert schemas["Match"]["properties"].keys() == reply["results"][0].keys()
    assert [http.get(path).status_code for path in ("/docs", "/redoc")] == [404, 404]


def test_overlay_tints_only_hair_and_hats(http, db):
    mask = io.BytesIO()
    Image.fromarray(np.array([[0, 1, 2, 3]], np.uint8)).save(mask, "PNG")
    with open_store(db) as store:
        store.put_source(LOBBY, [make_stored_track("m", images={"mask": mask.getvalue()})])
    assert http.get("/api/tracks/m/pictures/mask").content == mask.getvalue()
    overlay = np.array(Image.open(io.BytesIO(http.get("/api/tracks/m/overlay").content)).convert("RGBA"))[0]
    assert overlay[:, :3].any(axis=1).tolist() == [False, True, False, True]
    assert overlay[:, 3].max() < 128


def test_forgotten_track_is_gone_from_every_route(http, db):
    assert http.delete("/api/tracks/t1").json() == {"ok": True, "forgotten": 1, "remaining_footage": []}
    for suffix in "", "/pictures/thumbnail", "/overlay", "/clip", "/export":
        assert http.get(f"/api/tracks/t1{suffix}").status_code == 404
    assert http.delete("/api/tracks/t1").status_code == 404
    assert len(streamproc.query(db=db)) == 6


@pytest.mark.parametrize(
    "path",
    [
        "/{prefix}/%2e%2e/app.py",
        "/{prefix}/..%2fapp.py",
        "/api/tracks/t1/pictures/..%2f..%2fapp.py",
        "/api/tracks/%2e%2e/export",
    ],
)
def test_no_request_can_name_a_file(http, path):
    assert http.get(path.format(prefix=get_page_prefix(http))).status_code == 404


def test_only_the_pages_own_files_may_be_cached(http):
    assert "immutable" in http.get(f"/{get_page_prefix(http)}/main.js").headers["Cache-Control"]
    for path in "/", "/api/tracks/t1", "/api/tracks/t1/pictures/thumbnail":
        assert http.get(path).headers["Cache-Control"] == "no-store"


def test_export_has_the_clip_the_frame_and_the_sources_hash(serve, index_recording):
    db, path, _, track = index_recording()
    archive = zipfile.ZipFile(io.BytesIO(serve(db).get(f"/api/tracks/{track.id}/export").content))
    assert {f"{track.id}/clip.mp4", f"{track.id}/frame.jpg"} <= set(archive.namelist())
    record = json.loads(archive.read(f"{track.id}/record.json"))
    assert record["source_sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()


def test_forget_names_the_recording_that_still_shows_the_person(serve, index_recording):
    db, path, _, track = index_recording()
    assert serve(db).delete(f"/api/tracks/{track.id}").json()["remaining_footage"] == [str(path)]


def test_changed_recording_is_not_served(serve, index_recording):
    db, path, _, track = index_recording()
    path.write_bytes(path.read_bytes()[:-1] + b"!")
    response = serve(db).get(f"/api/tracks/{track.id}/clip")
    assert response.status_code == 409
    assert "has changed" in response.json()["error"]["message"]


def test_long_track_is_served_in_downscaled_parts_that_omit_no_frame(serve, index_recording, monkeypatch):
    monkeypatch.setattr(tracks, "CLIP_PART_S", 2)
    monkeypatch.setattr(tracks, "CLIP_MAX_SIDE_PX", 240)
    db, _, _, track = index_recording(Walk(2, 7))
    http = serve(db)
    part_count = int((track.end_s - track.start_s) // 2) + 1
    assert part_count > 1
    frame_times = []
    for part in range(part_count):
        response = http.get(f"/api/tracks/{track.id}/clip?part={part}")
        frames = list(av.open(io.BytesIO(response.content)).decode(video=0))
        assert (response.headers["Clip-Parts"], frames[0].width) == (str(part_count), 240)
        frame_times += [float(response.headers["Clip-Start"]) + frame.time for frame in frames]
    assert frame_times[0] < track.start_s < track.end_s < frame_times[-1]
    assert np.diff(frame_times).min() > -0.01
    assert np.diff(frame_times).max() < 0.11
    assert http.get(f"/api/tracks/{track.id}/clip?part={part_count}").status_code == 404
