import io
import zipfile

import pytest

NAME = "Theft 12/3 & more?"


def test_case_is_created_listed_changed_and_deleted(http):
    http.post("/api/case", json={"name": NAME, "note": "red bicycle"})
    case = http.post("/api/case", json={"name": NAME, "ids": ["t2", "t1"], "note": "at the rack"}).json()["case"]
    assert (case["note"], [entry["track"]["id"] for entry in case["tracks"]]) == ("red bicycle", ["t1", "t2"])
    assert http.get("/api/case", params={"name": NAME}).json()["case"] == case

    http.delete("/api/case", params={"name": NAME, "id": "t2"})
    assert [summary["track_count"] for summary in http.get("/api/cases?track=t1").json()["cases"]] == [1]
    assert http.get("/api/cases?track=t2").json()["cases"] == []
    assert http.delete("/api/case", params={"name": NAME}).json() == {"ok": True}
    assert http.get("/api/case", params={"name": NAME}).status_code == 404


@pytest.mark.parametrize(
    ("body", "status"), [({"name": ""}, 400), ({"name": "a", "ids": "t1"}, 400), ({"name": "a", "ids": ["t99"]}, 404)]
)
def test_invalid_update_is_refused(http, body, status):
    assert http.post("/api/case", json=body).status_code == status
    assert http.get("/api/cases").json()["cases"] == []


def test_report_is_a_zip_attachment(http):
    http.post("/api/case", json={"name": NAME, "ids": ["t1"]})
    response = http.get("/api/case/report", params={"name": NAME})
    assert response.headers["Content-Disposition"].endswith("case-Theft-12-3-more.zip")
    names = zipfile.ZipFile(io.BytesIO(response.content)).namelist()
    assert {"report.html", "manifest.json", "tracks/t1/thumbnail.jpg"} <= set(names)
