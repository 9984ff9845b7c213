import json

import pytest

import streamproc
from streamproc.cases.api import add_to_case, delete_case, get_case, list_cases, remove_from_case
from streamproc.errors import NotFoundError, UsageError
from streamproc_retrieval.case_records import Case
from tests.support.factories import list_indexed_ids, populate_index


@pytest.fixture
def db(tmp_path):
    return populate_index(tmp_path)


def list_notes(case):
    return [(entry.track.id, entry.note) for entry in case.tracks]


def test_case_lists_its_tracks_in_time_order_with_undated_tracks_last(db):
    add_to_case("theft", ["t7", "t2"], note="unsure", db=db)
    add_to_case("theft", ["t5", "t1", "t1"], db=db)
    add_to_case("theft", note="red bicycle", db=db)
    case = get_case("theft", db=db)
    assert list_notes(case) == [("t1", ""), ("t5", ""), ("t2", "unsure"), ("t7", "unsure")]
    assert case.note == "red bicycle"
    assert Case.from_dict(json.loads(json.dumps(case.to_dict()))).to_dict() == case.to_dict()


def test_adding_a_track_again_keeps_its_note_unless_one_is_given(db):
    add_to_case("theft", ["t1", "t2"], note="first", db=db)
    add_to_case("theft", "t1", db=db)
    assert list_notes(add_to_case("theft", "t2", note="", db=db)) == [("t1", "first"), ("t2", "")]


def test_names_that_differ_in_unicode_form_or_spacing_are_one_case(db):
    add_to_case("Caf\u00e9 12/3", "t1", db=db)
    add_to_case(" Cafe\u0301  12/3\n", "t2", db=db)
    assert [(case.name, case.track_count) for case in list_cases(db=db)] == [("Caf\u00e9 12/3", 2)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": " "}, "must not be blank"),
        ({"name": "x" * 201}, "at most 200"),
        ({"name": "caf\udce9"}, "valid Unicode"),
        ({"name": "theft", "note": "x" * 20_001}, "note must have at most"),
        ({"name": "theft", "ids": ["t1", "t99"]}, "no track 't99'"),
    ],
)
def test_invalid_addition_changes_nothing(db, arguments, message):
    with pytest.raises(UsageError, match=message):
        add_to_case(**arguments, db=db)
    assert list_cases(db=db) == []


def test_removal_affects_one_case_and_keeps_the_tracks_in_the_index(db):
    for name in "theft", "fraud":
        add_to_case(name, ["t1", "t2"], db=db)
    with pytest.raises(NotFoundError, match="case 'theft' has no track 't3'"):
        remove_from_case("theft", ["t1", "t3"], db=db)
    assert list_notes(remove_from_case("theft", "t2", db=db)) == [("t1", "")]
    delete_case("theft", db=db)
    with pytest.raises(NotFoundError, match="no case 'theft'"):
        get_case("theft", db=db)
    assert [(case.name, case.track_count) for case in list_cases(db=db)] == [("fraud", 2)]
    assert len(list_indexed_ids(db)) == 7


def test_forget_removes_a_track_from_its_case(db):
    add_to_case("theft", ["t1", "t2"], db=db)
    streamproc.forget("t1", db=db)
    assert list_notes(get_case("theft", db=db)) == [("t2", "")]


def test_case_commands(cli, db):
    def run_case_command(*arguments):
        return cli("case", *arguments, "--db", db)

    added = run_case_command("add", "theft", "t2", "t1", "--note", "two\nlines\x1b[0m")
    assert added.stdout == "case 'theft' has 2 tracks\n"
    assert run_case_command("list").stdout.splitlines()[1].split()[:2] == ["theft", "2"]
    first_row = run_case_command("list", "theft").stdout.splitlines()[1]
    assert first_row.startswith("t1")
    assert first_row.endswith(r"two\nlines\x1b[0m")
    assert run_case_command("remove", "theft").returncode == 2
    assert run_case_command("remove", "theft", "t1").returncode == 0
    assert json.loads(run_case_command("list", "theft", "--json").stdout)["track"]["id"] == "t2"
    assert run_case_command("remove", "theft", "--all").returncode == 0
    assert run_case_command("list", "--json").stdout == ""
