"""Splits a free-text query into tokens: vocabulary phrases, camera names, time clauses and unknown words."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from streamproc.search.spelling import correct_spelling
from streamproc.search.time_clauses import TIME_HINT, TimeClause, match_time_clause
from streamproc.search.vocabulary import LEXICON, Kind, Lexeme

NAME_PART = re.compile(r"[^\W\d_]+|\d+")
WORD = re.compile(r"\b(?:[wbhamf]/[mfwbo]\b|w/)|[^\W\d_]+(?:'[^\W\d_]+)?|\d+")
WORD_CONTINUATION = re.compile(r"[^\W_]|'\d")
HEX_COLOR = re.compile(r"#(?:[0-9a-f]{6}|[0-9a-f]{3})\b")
AGE = re.compile(
    r"(?:(?:early|mid|late)[ -])?\d0'?s\b(?! ago)|ic[1-9]\b"
    r"|\d\d?(?: ?(?:-|to) ?\d\d?)?[ -]?(?:y/?o|yoa|(?:years?|yrs?)(?:[ -]old| of age)?)\b"
)
UNKNOWN_WORD = re.compile(r"""\d[\d'".:/-]*(?<![.:/-])\w*|.\w*(?:['-]\w+)*""")
# A sign before a word, as in "-blond", may mean "not", so it makes that word unknown.
SEPARATOR = re.compile(r"""(?:[\s'"_*\[\]{}]|(?<=\S)-|-(?=\d))*""")
PUNCTUATION = re.compile(r"[,;.:()/&+|\u2022]|(?<=\S)[!?]|[-!?](?!\w)|=(?!\w)|(?<=\w)=")
KINDS_BY_PUNCTUATION = {":": Kind.COLON, "=": Kind.COLON, "/": Kind.OR, "&": Kind.AND, "+": Kind.AND} | dict.fromkeys(
    ".;!?|", Kind.FULL_STOP
)
MAX_PHRASE_WORDS = 12
PLAIN_PUNCTUATION = str.maketrans("\u2010\u2011\u2013\u2018\u2019\u201c\u201d\u2032\u2033", "---''\"\"'\"") | {
    0x2014: " - ",
    0xFEFF: None,
    0x200B: None,
}


@dataclass(frozen=True, eq=False)
class Token:
    text: str
    start: int  # index in the query
    lexeme: Lexeme
    cameras: Sequence[str] = ()
    time_clause: TimeClause | None = None

    @property
    def kind(self) -> Kind:
        return self.lexeme.kind

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def normalize_text(text: str) -> str:
    """Return the text in lowercase, with plain spaces, dashes and quotes, and a semicolon for each line break."""
    plain = unicodedata.normalize("NFKC", text.translate(PLAIN_PUNCTUATION)).casefold()
    return "; ".join(" ".join(line.split()) for line in plain.splitlines() if line.strip())


def normalize_name(text: str) -> str:
    """Return the form in which names are compared: "Side-Door_2" and "side door 2" have the same."""
    return " ".join(NAME_PART.findall(normalize_text(text)))


def expand_hex_color(text: str) -> str:
    return text if len(text) == 7 else "#" + "".join(digit * 2 for digit in text[1:])


def correct_text(text: str, cameras: Mapping[str, Sequence[str]]) -> tuple[str, dict[str, str]]:
    """Return normalized text with its typos corrected, and the corrections."""
    words = list(WORD.finditer(text))
    corrections = {}
    for index, word in enumerate(words):
        neighbors = [other[0] for other in words[max(index - 1, 0) : index + 2] if other is not word]
        correction = correct_spelling(word[0], neighbors)
        if correction and not any(word[0] in name.split() for name in cameras):
            corrections[word[0]] = correction
    return WORD.sub(lambda word: corrections.get(word[0], word[0]), text), corrections


def tokenize(text: str, cameras: Mapping[str, Sequence[str]]) -> list[Token]:
    """Take the longest reading at each position.

    Args:
        text: The result of `normalize_text`.
        cameras: The cameras' names, by their `normalize_name`.
    """
    describes_person = any(_is_demographic(word) for word in WORD.findall(text))
    may_have_time = bool(TIME_HINT.search(text))
    tokens: list[Token] = []
    position, expects_camera = 0, False
    while (position := _skip_separators(text, position)) < len(text):
        readings = list(_iter_vocabulary_readings(text, position))
        for camera in _iter_camera_readings(text, position, cameras):
            # Beside a description, a number is a camera only after the word "camera".
            if expects_camera or not (describes_person and camera.text.isdigit()):
                readings.append(camera)
        if may_have_time and (clause := match_time_clause(text, position, describes_person=describes_person)):
            readings.append(Token(clause.text, position, Lexeme(Kind.TIME), time_clause=clause))
        token = max(readings, key=lambda each: _rank_reading(each, expects_camera), default=None)
        token = token or _read_unknown_word(text, position)
        tokens.append(token)
        position = token.end
        continues_list = expects_camera and token.kind in (Kind.CAMERA, Kind.AND, Kind.OR, Kind.COLON)
        expects_camera = token.kind is Kind.CAMERA_LABEL or continues_list
    return tokens


def _skip_separators(text: str, position: int) -> int:
    separators = SEPARATOR.match(text, position)
    return separators.end() if separators else position


def _is_demographic(word: str) -> bool:
    return word in LEXICON and LEXICON[word].is_demographic


def _rank_reading(token: Token, expects_camera: bool) -> tuple[bool, int, int]:
    """Of equally long readings, a camera's name beats a time or a word that can't be searched, but no other word."""
    is_camera = token.kind is Kind.CAMERA
    is_unsearchable = token.kind in (Kind.OTHER_NOUN, Kind.PERSON, Kind.PREPOSITION)
    priority = 0 if is_unsearchable else 1 if token.kind is Kind.TIME else 2 if is_camera else 3
    return expects_camera and is_camera, token.end, priority


def _iter_vocabulary_readings(text: str, start: int) -> Iterator[Token]:
    if punctuation := PUNCTUATION.match(text, start):
        yield Token(punctuation[0], start, Lexeme(KINDS_BY_PUNCTUATION.get(punctuation[0], Kind.COMMA)))
    if code := HEX_COLOR.match(text, start):
        yield Token(
            code[0], start, Lexeme(Kind.MODIFIER, {"color": (expand_hex_color(code[0]),)}, is_hair_specific=True)
        )
    if age := AGE.match(text, start):
        yield Token(age[0], start, Lexeme(Kind.PERSON, is_demographic=True))
    words: list[str] = []
    end = start
    for word in islice(WORD.finditer(text, start), MAX_PHRASE_WORDS):
        if text[end : word.start()] not in (("",) if not words else (" ", "-", "_", " & ")):
            return
        words += ["and"] * ("&" in text[end : word.start()]) + [word[0].removesuffix("'s").replace("'", "")]
        end = word.end()
        if (lexeme := LEXICON.get(" ".join(words))) and (word[0] == "w/" or not text[end : end + 1].isalnum()):
            yield Token(text[start:end], start, lexeme)


def _iter_camera_readings(text: str, start: int, cameras: Mapping[str, Sequence[str]]) -> Iterator[Token]:
    parts: list[str] = []
    for part in islice(NAME_PART.finditer(text, start), MAX_PHRASE_WORDS):
        if not parts and text[start : part.start()] not in ("", "#", "=", "@"):
            return
        parts.append(part[0])
        if (names := cameras.get(" ".join(parts))) and not WORD_CONTINUATION.match(text, part.end()):
            yield Token(text[start : part.end()], start, Lexeme(Kind.CAMERA), cameras=names)


def _read_unknown_word(text: str, start: int) -> Token:
    """In "spiky-haired" the word ends at the hyphen, because the rest is in the vocabulary."""
    word = UNKNOWN_WORD.match(text, start)
    assert word
    head, _, tail = word[0].rpartition("-")
    ends_in_known_word = head and tail in LEXICON and LEXICON[tail].kind in (Kind.NOUN, Kind.MODIFIER)
    return Token(head if ends_in_known_word else word[0], start, Lexeme(Kind.UNKNOWN))
