"""Reads a free-text description. Every content word is either searched or reported as ignored."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from streamproc.search.phrases import CLAUSE_ENDS, Phrase, build_phrases
from streamproc.search.time_ranges import Period, resolve_clauses
from streamproc.search.tokenizer import Token, correct_text, normalize_text, tokenize
from streamproc.search.vocabulary import HAIR, OUTFIT, Kind
from streamproc.search.word_lists import BUILD_WORDS, SKIN_COLOR_WORDS
from streamproc_retrieval.scoring import is_hex_color
from streamproc_segmenter.attributes import ATTRIBUTES

REPORTED_KINDS = {Kind.MODIFIER, Kind.NOUN, Kind.OTHER_NOUN, Kind.UNKNOWN, Kind.CAMERA, Kind.UNCERTAINTY}
CARRIED_ATTRIBUTES = {"backpack", "bag"}
SKIN_NOUNS = "skin", "skinned", "complexion", "complected", "complexioned"


@dataclass(frozen=True)
class ParsedText:
    terms: dict[str, tuple[str, ...]]  # by attribute name: any of these values
    cameras: list[str]
    period: Period
    ignored: list[str]  # the words that are not searched, in the order of the text
    ignored_demographic: list[str]  # those of them that name sex, age or ethnicity
    corrections: dict[str, str]  # by typo


class Statement(NamedTuple):
    """That an attribute, or "camera", has one of some values; or, if negated, none of them."""

    name: str
    values: tuple[str, ...]
    tokens: list[Token]  # the words that state it
    is_negated: bool = False


def parse_text(text: str, cameras: Mapping[str, Sequence[str]], now: datetime) -> ParsedText:
    """Parse a description.

    Args:
        cameras: The cameras' names, by their `normalize_name`.
        now: What relative times refer to.
    """
    corrected_text, corrections = correct_text(normalize_text(text), cameras)
    tokens = tokenize(corrected_text, cameras)
    phrases = build_phrases(tokens)
    domains = {name: attribute.values for name, attribute in ATTRIBUTES.items()}
    domains["camera"] = tuple(name for names in cameras.values() for name in names)
    values_by_name, used_tokens = _combine_statements(_collect_statements(phrases), domains)

    demographic_tokens = _find_demographic_tokens(tokens, phrases, used_tokens)
    ignored_tokens = [
        token for token in tokens if token in demographic_tokens or (token not in used_tokens and _is_reported(token))
    ]
    return ParsedText(
        terms={name: values for name, values in values_by_name.items() if name != "camera"},
        cameras=list(values_by_name.get("camera", ())),
        period=resolve_clauses([token.time_clause for token in tokens if token.time_clause], now),
        ignored=_list_words(ignored_tokens),
        ignored_demographic=_list_words([token for token in tokens if token in demographic_tokens]),
        corrections=corrections,
    )


def _collect_statements(phrases: Sequence[Phrase]) -> list[Statement]:
    statements_by_phrase: dict[Phrase, list[Statement]] = {}
    negated = _find_negated_phrases(phrases)
    is_uncertain = is_about_companion = False
    for phrase in phrases:
        for link in phrase.links:
            is_uncertain = link.kind is Kind.UNCERTAINTY or (is_uncertain and link.kind not in CLAUSE_ENDS)
            is_about_companion &= link.kind is not Kind.FULL_STOP
        if phrase.head and phrase.head.kind is Kind.PRONOUN:
            is_about_companion = False
        is_about_companion |= _names_companion(phrase) and any(statements_by_phrase.values())
        is_skipped = is_uncertain or is_about_companion
        statements_by_phrase[phrase] = [] if is_skipped else _read_phrase(phrase, phrases, phrase in negated)
    _drop_mixed_alternatives(phrases, statements_by_phrase)
    return [statement for statements in statements_by_phrase.values() for statement in statements]


def _names_companion(phrase: Phrase) -> bool:
    """Recognize "with a child", whose description is not the subject's."""
    is_person = phrase.head and phrase.head.kind is Kind.PERSON and phrase.head.text not in BUILD_WORDS
    has_preposition = any(link.kind is Kind.WITH and not link.text.startswith("ha") for link in phrase.links)
    return bool(is_person) and has_preposition and Kind.DETERMINER in phrase.link_kinds


def _find_negated_phrases(phrases: Sequence[Phrase]) -> set[Phrase]:
    negated: set[Phrase] = set()
    for index, phrase in enumerate(phrases):
        previous = phrases[index - 1] if index else None
        if previous and [link.kind for link in phrase.links[:2]] == [Kind.COLON, Kind.NEGATION] and _is_answer(phrase):
            negated.add(previous)  # "hat: no"
        if any(link.kind is Kind.NEGATION for link in phrase.clause_links) or (
            previous and previous in negated and _continues_negation(previous, phrases[index:])
        ):
            negated.add(phrase)
    return negated


def _is_answer(phrase: Phrase) -> bool:
    return not (phrase.words or phrase.head) or bool(phrase.link_kinds & CLAUSE_ENDS)


def _continues_negation(previous: Phrase, remaining: Sequence[Phrase]) -> bool:
    """Recognize "don't think he had a hat", "no hat or bag", and "no hat, glasses or bag"."""
    links = remaining[0].link_kinds
    if previous.head and previous.head.kind is Kind.PRONOUN:
        return not links & CLAUSE_ENDS
    if previous.owner is (remaining[0].owner or remaining[0]) and not links & CLAUSE_ENDS:
        return True
    for phrase in remaining:
        if Kind.OR in phrase.link_kinds:
            return phrase.link_kinds <= {Kind.OR, Kind.DETERMINER, Kind.WEARING, Kind.CARRYING, Kind.WITH, Kind.COMMA}
        if phrase.link_kinds != {Kind.COMMA} or phrase.words:
            break
    return False


def _read_phrase(phrase: Phrase, phrases: Sequence[Phrase], is_negated: bool) -> list[Statement]:
    head = phrase.head
    if head and head.kind is Kind.CAMERA:
        return [Statement("camera", tuple(head.cameras), [head], is_negated)]
    from_modifiers = list(_read_modifiers(phrase, phrases))
    from_noun = [Statement(name, values, [head]) for name, values in head.lexeme.terms.items()] if head else []
    if Kind.CARRYING in (phrase.owner or phrase).link_kinds | phrase.link_kinds:
        from_modifiers, from_noun = [], [each for each in from_noun if each.name in CARRIED_ATTRIBUTES]
    if not is_negated:
        return from_modifiers + from_noun
    if head and head.text == "hair" and not phrase.words and Kind.WITH in phrase.link_kinds:
        return [Statement("length", ("bald",), [head])]  # "didn't have any hair"
    # "No red hat" and "not long blond hair" deny a combination, and so say nothing of any one attribute.
    statements = from_modifiers or [each for each in from_noun if each.values != ("trousers",)]
    names = {statement.name for statement in from_modifiers + from_noun} - {"lower_type"}
    if len(names) > 1 or any(is_hex_color(value) for statement in statements for value in statement.values):
        return []
    return [statement._replace(is_negated=True) for statement in statements]


def _read_modifiers(phrase: Phrase, phrases: Sequence[Phrase]) -> Iterator[Statement]:
    noun = phrase.noun
    described_by = [each for each in phrases if each is phrase or (noun and each.noun is noun)]
    has_color = any(
        "upper_color" in word.lexeme.terms and not word.lexeme.is_default
        for each in described_by
        for word in each.modifiers
    )
    shades = [word for word in phrase.words if word.kind is Kind.MODIFIER and word not in phrase.modifiers]
    nouns = [noun] if noun and noun.kind is Kind.NOUN else []
    attributes = phrase.described_attributes
    for coordinated in _find_coordinated_nouns(phrase, phrases):
        nouns, attributes = [*nouns, coordinated], attributes + coordinated.lexeme.accepts
    for word in phrase.modifiers:
        if word.lexeme.is_default and has_color:
            continue
        word_attributes, word_nouns = attributes, nouns
        if word.lexeme.is_default and not noun:  # "in hi-vis"
            word_attributes = OUTFIT[:1]
        if word.lexeme.is_hair_specific and "color" not in attributes:
            # "A ginger cat" and "his beard was ginger", but not "a blue-eyed blonde".
            is_other = noun and noun.kind is Kind.OTHER_NOUN and (phrase.head or phrase.links)
            word_attributes, word_nouns = () if is_other else HAIR, []
        for name in word_attributes:
            if name in word.lexeme.terms:
                yield Statement(name, word.lexeme.terms[name], [*shades, word, *word_nouns])


def _find_coordinated_nouns(phrase: Phrase, phrases: Sequence[Phrase]) -> Iterator[Token]:
    """Yield the other noun in "coat and trousers were black" and in "black coat and matching trousers"."""
    is_plural_predicate = phrase.owner and any(link.text in ("were", "are", "both") for link in phrase.links)
    for first, second in pairwise(phrases):
        if not (first.head and second.head and first.head.kind is second.head.kind is Kind.NOUN) or second.modifiers:
            continue
        if is_plural_predicate and second is phrase.owner and Kind.AND in second.link_kinds and not first.modifiers:
            yield first.head
        elif first is (phrase.owner or phrase) and Kind.MATCHING in second.link_kinds:
            yield second.head


def _drop_mixed_alternatives(phrases: Sequence[Phrase], statements_by_phrase: dict[Phrase, list[Statement]]) -> None:
    """In "a backpack or a bag" neither is certain, and a query has alternatives only within one attribute."""
    for first, second in pairwise(phrases):
        if not any(link.text == "or" for link in second.links):
            continue
        first_names, second_names = (
            {statement.name for statement in statements_by_phrase[phrase] if not statement.is_negated}
            for phrase in (first, second)
        )
        if first_names and second_names and first_names.isdisjoint(second_names):
            statements_by_phrase[first] = statements_by_phrase[second] = []


def _combine_statements(
    statements: Sequence[Statement], domains: Mapping[str, tuple[str, ...]]
) -> tuple[dict[str, tuple[str, ...]], set[Token]]:
    """Return the values that remain for each name, and the tokens that state them. A contradiction leaves none."""
    values_by_name, used_tokens = {}, set()
    for name, domain in domains.items():
        own = [statement for statement in statements if statement.name == name]
        affirmed = [value for statement in own if not statement.is_negated for value in statement.values]
        denied = {value for statement in own if statement.is_negated for value in statement.values}
        values = tuple(dict.fromkeys(value for value in affirmed or domain if value not in denied))
        is_contradiction = name in ATTRIBUTES and ATTRIBUTES[name].is_boolean and len(values) > 1
        if own and values and not is_contradiction:
            values_by_name[name] = values
            used_tokens |= {token for statement in own for token in statement.tokens}
    return values_by_name, used_tokens


def _find_demographic_tokens(tokens: Sequence[Token], phrases: Sequence[Phrase], used_tokens: set[Token]) -> set[Token]:
    """Return the words for sex, age or ethnicity, with the colors that describe a person and not their hair."""
    demographic = {token for token in tokens if token.lexeme.is_demographic}
    for phrase in phrases:
        noun = phrase.noun
        is_skin = noun and noun.text in SKIN_NOUNS
        if is_skin or (noun.kind in (Kind.PERSON, Kind.PRONOUN) if noun else phrase.is_dangling and bool(demographic)):
            demographic |= {word for word in phrase.words if word.text in SKIN_COLOR_WORDS} - used_tokens
            demographic |= {noun} if noun and is_skin else set()
    return demographic


def _is_reported(token: Token) -> bool:
    """Whether the user is told that a word was not searched. "Hair" and "person" alone state nothing."""
    if token.kind is Kind.PERSON:
        return token.text in BUILD_WORDS
    return token.kind in REPORTED_KINDS and token.text not in ("hair", "haired", "hairstyle")


def _list_words(tokens: Sequence[Token]) -> list[str]:
    return list(dict.fromkeys(word for token in tokens for word in token.text.split()))
