from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from streamproc.errors import UsageError
from streamproc.search.query import Query, QueryArguments
from streamproc.search.results import SearchReply
from streamproc_segmenter.attributes import ATTRIBUTES
from tests.support.factories import LOBBY, make_stored_track


def test_query_and_its_static_type_have_a_key_for_every_attribute():
    assert set(ATTRIBUTES) < set(Query.model_fields) == {"text", *QueryArguments.__annotations__}


def test_query_round_trips_through_json():
    query = Query("x", color="red", hat=False, photo=b"\xff\x00", head=2, region="0,0,0.5,1", since="9:00", like=["a"])
    assert Query.from_json(query.to_json()) == query
    assert Query(until=datetime.fromisoformat("2027-01-04T09:00+01:00")).to_json() == {
        "until": "2027-01-04T09:00:00+01:00"
    }


def test_schemas_describe_requests_and_replies():
    properties = Query.model_json_schema()["properties"]
    assert {option["type"] for option in properties["upper_color"]["anyOf"]} == {"string", "array"}
    assert properties["match"]["enum"] == ["hair", "appearance"]
    assert "fit" in TypeAdapter(SearchReply).json_schema()["$defs"]["Match"]["properties"]


def test_local_caller_may_give_tracks_and_photo_paths_but_a_request_may_not(tmp_path):
    (tmp_path / "photo.jpg").write_bytes(b"pixels")
    track = make_stored_track("t1").to_track(LOBBY)
    query = Query.from_arguments(like=[track, "t2", tmp_path / "photo.jpg"], unlike=track)
    assert (query.like, query.photo, query.unlike) == (("t1", "t2"), (b"pixels",), ("t1",))
    assert Query.from_json({"like": str(tmp_path / "photo.jpg")}).photo == ()


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ({"colour": "red"}, "unknown filter 'colour'; did you mean 'color'"),
        ({"self": 1}, "unknown filter 'self'"),
        ({"hat": "yes"}, "hat must be true or false"),
        ({"color": ["red"] * 17}, "color must be a name .* at most 16"),
        ({"text": "x" * 1001}, "text must be text of at most 1000"),
        ({"text": "\ud800"}, "text must be"),
        ({"limit": True}, "limit must be a whole number"),
        ({"min_score": float("nan")}, "min_score must be from 0 to 1"),
        ({"photo": "not base64!"}, "photo must be .* base64"),
        ({"region": "0,0,1920,1080"}, "region must be x1,y1,x2,y2 in fractions"),
        ({"region": [0.5, 0, 0.2, 1]}, "region must be"),
        ({"direction": "north"}, "direction must be left, right, up or down"),
        ({"head": 0}, "head must be"),
        ({"embeddings": [{"model": "m", "hair_vector": [1]}]}, "embeddings must be"),
    ],
)
def test_invalid_value_is_refused_by_key(message, expected):
    with pytest.raises(UsageError, match=expected):
        Query.from_json(message)


JSON_VALUES = st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=5)


@given(st.dictionaries(st.sampled_from(list(Query.model_fields)), JSON_VALUES, max_size=2))
def test_any_json_is_a_query_or_a_usage_error(message):
    try:
        query = Query.from_json(message)
    except UsageError as error:
        assert str(error).split()[0] in message
    else:
        assert Query.from_json(query.to_json()) == query
