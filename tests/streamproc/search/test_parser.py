import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamproc.errors import UsageError
from streamproc.search.parser import parse_text
from streamproc.search.query import Query
from streamproc.search.resolver import resolve_query
from streamproc.search.vocabulary import LEXICON
from streamproc_segmenter.attributes import ATTRIBUTES, CLOTHING_COLORS

NOW = datetime(2027, 1, 6, 15, 10).astimezone()
CAMERAS = "side-door", "lobby", "1", "2", "Cam 2", "red", "long corridor", "Entrée", "=gate", "street"
ABBREVIATIONS = {"upper": "upper_color", "lower": "lower_color", "type": "lower_type"}
LINES = Path(__file__).with_name("descriptions.txt").read_text(encoding="utf-8").splitlines()
DESCRIPTIONS = [line.split(" =>") for line in LINES if " =>" in line]


def resolve(text=None, **filters):
    return resolve_query(Query(text, **filters), CAMERAS, NOW)


def parse_expected_terms(specification):
    terms = {}
    for item in specification.split():
        if item[0] in "+-":
            terms[item[1:]] = {ATTRIBUTES[item[1:]].from_record_value(item[0] == "+")}
        else:
            name, values = item.split("=")
            terms[ABBREVIATIONS.get(name, name)] = set(values.split("|"))
    return terms


@pytest.mark.parametrize(("text", "specification"), DESCRIPTIONS, ids=[text for text, _ in DESCRIPTIONS])
def test_description_gives_exactly_its_terms(text, specification):
    parsed = parse_text(text, {}, NOW)
    assert {name: set(values) for name, values in parsed.terms.items()} == parse_expected_terms(specification)
    assert parsed.period == (None, None)


@pytest.mark.parametrize(
    ("text", "ignored", "demographic"),
    [
        ("long blond hair, wearing a red coat", "", ""),
        ("a person who was in a red coat, I think", "", ""),
        ("woman with long hair", "woman", "woman"),
        ("He had his hood up", "he his", "he his"),
        ("black male, 30s, white van, red cap", "black male 30s white van", "black male 30s"),
        (
            "She was white, 25 years old, blue eyes, blonde",
            "she white 25 years old blue eyes",
            "she white 25 years old",
        ),
        ("dark-skinned, green jacket", "dark skinned", "dark skinned"),
        ("red leather jacket and a coat", "leather coat", ""),
        ("tall, black backpack", "tall black", ""),
        ("pink hair, glasses", "pink", ""),
        ("a hat or glasses, red coat", "hat glasses", ""),
        ("not sure about a hat, red coat", "not sure hat", ""),
        ("-blond, red coat", "-blond", ""),
        ("cheveux blonds, red coat", "cheveux", ""),
    ],
)
def test_words_that_are_not_searched_are_listed(text, ignored, demographic):
    understood = resolve(text).to_dict()
    assert (understood["ignored"], understood["ignored_demographic"]) == (ignored.split(), demographic.split())


def test_corrected_typo_is_reported():
    resolved = resolve("blnod hair, yesturday")
    assert resolved.to_dict()["corrected"] == {"blnod": "blond", "yesturday": "yesterday"}
    assert "read 'blnod' as 'blond'" in resolved.build_notes()
    assert resolved.period.since.day == 5


@pytest.mark.parametrize(
    ("text", "cameras"),
    [
        ("near the Side Door", ["side-door"]),
        ("cam2 or lobby", ["Cam 2", "lobby"]),
        ("cameras 1 and 2", ["1", "2"]),
        ("camera red", ["red"]),
        ("long corridor", ["long corridor"]),
        ("ENTRE\u0301E", ["Entrée"]),
        ("=gate", ["=gate"]),
        ("a man on the street", ["street"]),
        ("1 man in the lobby", ["lobby"]),
        ("a man on camera 2", ["2"]),
        ("not the lobby", [name for name in CAMERAS if name != "lobby"]),
    ],
)
def test_camera_names_are_recognized(text, cameras):
    resolved = resolve(text)
    assert (resolved.terms, list(resolved.cameras), resolved.period) == ({}, cameras, (None, None))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("woman with long hair", "'woman'; sex, age and ethnicity are never searched"),
        ("blond, yellow van", "'yellow' or 'van'"),
        ("long blnod hair", "'blnod'; did you mean 'blond'"),
        ("bald, sied door", "did you mean 'side door'"),
        ("bald, blond or curly", "'blond' or 'curly'"),
        ("bald, white person", "'white'"),
    ],
)
def test_strict_query_refuses_what_is_otherwise_ignored(text, message):
    assert resolve(text).terms
    with pytest.raises(UsageError, match=re.escape(message)):
        resolve(text, strict=True)


@pytest.mark.parametrize(
    "text", ["tall woman", "white van", "black male", "two people", "hat, no hat", "I saw the suspect"]
)
def test_text_with_nothing_searchable_is_refused(text):
    with pytest.raises(UsageError, match="can't search for"):
        resolve(text)


def test_filters_take_the_same_synonyms_and_add_to_the_text():
    resolved = resolve(
        "red hair",
        color=["Dark", "GREY,blonde", "00ff00"],
        style="Pony tail",
        hat=False,
        upper_color=["Navy", "light grey"],
        lower_type="jeans",
        camera="SIDE_DOOR",
    )
    assert resolved.cameras == ("side-door",)
    assert resolved.terms == {
        "color": ("red", "black", "brown", "gray", "blond", "#00ff00"),
        "style": ("tied",),
        "hat": ("bare",),
        "upper_color": ("blue", "gray"),
        "lower_type": ("trousers",),
    }


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"color": "purple"}, "unknown color 'purple'; use black, brown, blond, red or gray"),
        ({"length": "blond"}, "unknown length 'blond'"),
        ({"upper_color": "blond"}, "unknown upper_color 'blond'"),
        ({"style": "curley"}, "did you mean 'curly'"),
        ({"camera": "loby"}, "unknown camera 'loby'; did you mean 'lobby'"),
        ({"text": "a hat", "hat": False}, "both for hat and for no hat"),
    ],
)
def test_invalid_filter_value_is_refused(filters, message):
    with pytest.raises(UsageError, match=message):
        resolve(**filters)


def test_vocabulary_has_only_values_of_the_schema():
    for phrase, lexeme in LEXICON.items():
        assert all(set(values) <= set(ATTRIBUTES[name].values) for name, values in lexeme.terms.items()), phrase


COLORS = st.sampled_from(CLOTHING_COLORS)


@given(st.sampled_from(["black", "brown", "red", "gray"]), COLORS, COLORS, COLORS, COLORS, st.data())
def test_each_color_binds_to_its_own_noun_in_any_order_and_form(hair, upper, lower, hat, other, data):
    nouns = [(hair, "hair"), (upper, "jacket"), (lower, "bottoms"), (hat, "cap"), (other, "van")]
    forms = st.sampled_from(["{} {}", "a {} {}", "the {1} was {0}", "{1}: {0}"])
    clauses = [data.draw(forms).format(*pair) for pair in data.draw(st.permutations(nouns))]
    terms = resolve(data.draw(st.sampled_from([", ", " and ", ". ", "\n"])).join(clauses).upper()).terms
    expected = {"color": hair, "hat": "hat", "hat_color": hat, "upper_color": upper, "lower_color": lower}
    assert terms == {name: (value,) for name, value in expected.items()}


@given(st.sampled_from(DESCRIPTIONS), st.data(), st.from_regex(r"[a-z]{0,4}qz[a-z]{0,4}xq", fullmatch=True))
def test_unknown_word_is_never_dropped_silently(description, data, word):
    words = description[0].split()
    words.insert(data.draw(st.integers(0, len(words))), word)
    assert word in parse_text(" ".join(words), {}, NOW).ignored


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*LEXICON, *CAMERAS, ",", ".", ":"]) | st.text(max_size=5), max_size=10))
def test_any_text_is_resolved_or_refused(words):
    with suppress(UsageError):
        assert resolve(" ".join(words)).format_summary()
