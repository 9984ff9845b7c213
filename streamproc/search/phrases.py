"""Groups tokens into noun phrases, and finds the noun that each color, length or style describes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from streamproc.search.tokenizer import Token
from streamproc.search.vocabulary import HAIR, OUTFIT, UPPER, Kind
from streamproc.search.word_lists import ETHNICITY_WORDS, HEIGHT_WORDS

HEAD_KINDS = {Kind.NOUN, Kind.OTHER_NOUN, Kind.PERSON, Kind.PRONOUN, Kind.CAMERA, Kind.TIME}
CLAUSE_ENDS = {Kind.COMMA, Kind.BUT, Kind.FULL_STOP}
LIST_LINKS = {Kind.AND, Kind.OR, Kind.COMMA}
PREDICATE_LINKS = {Kind.COPULA, Kind.COLON, Kind.NEGATION, Kind.DETERMINER, Kind.WITH, Kind.UNCERTAINTY}
MAX_PREDICATE_WORDS = 2
MAX_UNKNOWN_WORDS = 3  # between a modifier and its noun, as in "red North Face jacket"


@dataclass(eq=False)
class Phrase:
    """Modifiers and the noun after them, with the function words and punctuation before them."""

    links: list[Token] = field(default_factory=list)
    words: list[Token] = field(default_factory=list)  # modifiers and unknown words
    head: Token | None = None
    owner: Phrase | None = None  # of a phrase without a head: the phrase whose head it describes
    implied_attributes: tuple[str, ...] = ()  # what it describes if it has no owner either: "in red"

    @property
    def link_kinds(self) -> set[Kind]:
        return {link.kind for link in self.links}

    @property
    def clause_links(self) -> list[Token]:
        """The links in the phrase's own clause, nearest first."""
        return list(takewhile(lambda link: link.kind not in CLAUSE_ENDS, reversed(self.links)))

    @property
    def modifiers(self) -> list[Token]:
        """The modifiers, without a shade that only qualifies the color after it, as in "dark blue"."""
        shades = [word for word, following in pairwise(self.words) if word.lexeme.is_shade and _is_color(following)]
        return [word for word in self.words if word.kind is Kind.MODIFIER and word not in shades]

    @property
    def noun(self) -> Token | None:
        """The phrase's own head, or else its owner's."""
        return self.owner.head if self.owner else self.head

    @property
    def described_attributes(self) -> tuple[str, ...]:
        return self.noun.lexeme.accepts if self.noun else self.implied_attributes

    @property
    def is_dangling(self) -> bool:
        """Whether the phrase ends in a modifier, so that its noun is elsewhere."""
        return not self.head and bool(self.words) and self.words[-1].kind is Kind.MODIFIER

    def can_describe(self, attributes: Sequence[str]) -> set[str]:
        """Return those of `attributes` that the modifiers have a value for."""
        return {name for word in self.modifiers for name in word.lexeme.terms if name in attributes}


def build_phrases(tokens: Sequence[Token]) -> list[Phrase]:
    """Return the noun phrases, each dangling one with its `owner` or `implied_attributes` if the text gives any."""
    phrases = _split_labeled_values(_chunk_tokens(tokens))
    is_keyword_query = not any(
        token.kind in (Kind.UNKNOWN, Kind.OTHER_NOUN, Kind.PRONOUN) or token.lexeme.is_demographic for token in tokens
    )
    for index, phrase in enumerate(phrases):
        if phrase.head or not phrase.words:
            continue
        previous = _find_previous(phrases, index)
        if phrase.is_dangling:
            _attach_phrase(phrase, previous, phrases[index + 1 :], is_keyword_query)
        elif previous and _is_unknown_predicate(phrase, previous):
            phrase.owner = previous.owner or previous
    return phrases


def _is_color(token: Token) -> bool:
    return (
        not token.lexeme.is_shade
        and bool(token.lexeme.terms.keys() & {"color", *UPPER})
        and not token.lexeme.is_default
    )


def _chunk_tokens(tokens: Sequence[Token]) -> list[Phrase]:
    phrases = [Phrase()]
    for token in tokens:
        if token.kind is Kind.FILLER:
            continue
        is_content = token.kind in HEAD_KINDS or token.kind in (Kind.MODIFIER, Kind.UNKNOWN)
        if _ends_phrase(phrases[-1], token, is_content):
            phrases.append(Phrase())
        if token.kind in HEAD_KINDS:
            phrases[-1].head = token
        else:
            (phrases[-1].words if is_content else phrases[-1].links).append(token)
    return phrases


def _ends_phrase(phrase: Phrase, token: Token, is_content: bool) -> bool:
    if phrase.head or not phrase.words:
        return bool(phrase.head)
    if not is_content or token.kind in (Kind.CAMERA, Kind.TIME, Kind.PRONOUN):
        return True
    recent_words = phrase.words[-MAX_UNKNOWN_WORDS - 1 :]
    if len(recent_words) > MAX_UNKNOWN_WORDS and all(word.kind is Kind.UNKNOWN for word in recent_words):
        return True
    # In "white minivan red jacket" the unknown word is a noun; in "long messy brown hair" it is not.
    repeats_attribute = phrase.can_describe(list(token.lexeme.terms)) and not token.lexeme.is_default
    return phrase.words[-1].kind is Kind.UNKNOWN and token.kind is Kind.MODIFIER and bool(repeats_attribute)


def _split_labeled_values(phrases: list[Phrase]) -> list[Phrase]:
    """In "hair brown eyes blue" and "hair: brown top: red", a color belongs to the noun before it."""
    result: list[Phrase] = []
    for index, phrase in enumerate(phrases):
        follows_label = result and result[-1].head and not result[-1].words and phrase.link_kinds <= {Kind.COLON}
        if follows_label and phrase.head and phrase.modifiers and _is_followed_by_value(phrases[index + 1 :]):
            result += [Phrase(phrase.links, phrase.words), Phrase(head=phrase.head)]
        else:
            result.append(phrase)
    return result


def _is_followed_by_value(following: Sequence[Phrase]) -> bool:
    for phrase in following:
        if phrase.link_kinds == {Kind.COLON} or (not phrase.links and phrase.is_dangling):
            return True
        if phrase.links or not phrase.modifiers:
            return False
    return False


def _find_previous(phrases: Sequence[Phrase], index: int) -> Phrase | None:
    """Return the phrase before `phrases[index]`, skipping the relative clause in "the coat he wore was red"."""
    if not index:
        return None
    previous, links = phrases[index - 1], phrases[index].links
    is_bare_pronoun = previous.head and previous.head.kind is Kind.PRONOUN and not previous.links
    if index > 1 and is_bare_pronoun and len(links) > 1 and links[-1].kind is Kind.COPULA:
        links[:] = [link for link in links if link.kind is not Kind.WEARING]
        return phrases[index - 2]
    return previous


def _attach_phrase(
    phrase: Phrase, previous: Phrase | None, following: Sequence[Phrase], is_keyword_query: bool
) -> None:
    earlier = previous and (previous.owner or previous)
    if earlier in following:  # "red, white and blue jacket"
        phrase.owner = earlier
        return
    later = _find_following_owner(phrase, following)
    # In "hair was brown, black or blue coat", the alternatives belong to the coat.
    starts_alternatives = later and Kind.OR in later.link_kinds and phrase.link_kinds <= {Kind.COMMA, Kind.AND}
    if previous and earlier and earlier.head and not starts_alternatives and _is_predicate(phrase, previous, earlier):
        phrase.owner = earlier
    elif not is_keyword_query and _may_describe_body(phrase, earlier, following):
        return
    elif later:
        phrase.owner = later
    elif earlier and earlier.head and _is_afterthought(phrase, earlier):
        phrase.owner = earlier
    else:
        phrase.implied_attributes = _infer_attributes(phrase, previous, following, is_keyword_query)


def _is_unknown_predicate(phrase: Phrase, previous: Phrase) -> bool:
    """Recognize "coat was red leather", and "thick" in "hair was thick and black", which passes its noun on."""
    if not previous.noun or previous.noun.kind is not Kind.NOUN or len(phrase.words) > MAX_PREDICATE_WORDS:
        return False
    if previous.owner:
        return not phrase.modifiers and phrase.link_kinds <= LIST_LINKS
    is_repeated = previous.can_describe(list(phrase.can_describe(previous.described_attributes)))
    return phrase.link_kinds - {Kind.COMMA} == {Kind.COPULA} and not is_repeated


def _is_predicate(phrase: Phrase, previous: Phrase, earlier: Phrase) -> bool:
    """Recognize "her coat was red", "coat: red", "coat red", and what continues them: "hair was long and dark"."""
    assert earlier.head
    links = phrase.link_kinds
    is_accepted = bool(phrase.can_describe(earlier.described_attributes))
    if previous.owner:
        return is_accepted and links <= LIST_LINKS | {Kind.BUT, Kind.NEGATION, Kind.COPULA}
    if earlier.head.kind in (Kind.CAMERA, Kind.TIME):
        return False
    if earlier.can_describe(list(phrase.can_describe(earlier.described_attributes))):
        return False  # "the man in the red coat was black"
    if earlier.head.kind is Kind.OTHER_NOUN and earlier.link_kinds & {Kind.PREPOSITION, Kind.IN}:
        return False  # "the man on the bike was bald"
    return not links or (bool(links & {Kind.COPULA, Kind.COLON}) and links <= PREDICATE_LINKS)


def _may_describe_body(phrase: Phrase, earlier: Phrase | None, following: Sequence[Phrase]) -> bool:
    """In "male, white, short, brown hair", a word between commas may be skin color or height."""
    is_ambiguous = all(word.text in ETHNICITY_WORDS | HEIGHT_WORDS for word in phrase.modifiers)
    follows_garment = earlier and earlier.described_attributes
    is_list_item = phrase.link_kinds <= LIST_LINKS | {Kind.FULL_STOP} and (
        not following or Kind.COMMA in following[0].link_kinds
    )
    starts_with_length = not earlier and not any(word.text in ETHNICITY_WORDS for word in phrase.modifiers)
    return is_ambiguous and is_list_item and not follows_garment and not starts_with_length


def _find_following_owner(phrase: Phrase, following: Sequence[Phrase]) -> Phrase | None:
    """Recognize "black or blue jacket" and "long, dark hair", but not "black, red jacket"."""
    for index, later in enumerate(following):
        if not later.links or not later.link_kinds <= LIST_LINKS or not later.words:
            return None
        if later.head:
            attributes = phrase.can_describe(later.described_attributes)
            is_conjoined = any(each.link_kinds & {Kind.AND, Kind.OR} for each in following[: index + 1])
            if later.head.kind is not Kind.NOUN:
                return later if is_conjoined and later.modifiers else None
            return later if attributes and (is_conjoined or not later.can_describe(list(attributes))) else None
    return None


def _is_afterthought(phrase: Phrase, earlier: Phrase) -> bool:
    """Recognize "a coat, maybe red", "a coat in red", "a blue coat or black" and "a coat. It was red"."""
    links = {link.kind for link in phrase.clause_links}
    attributes = phrase.can_describe(earlier.described_attributes)
    if not attributes or links & {Kind.WEARING, Kind.ALL_OVER, Kind.PREPOSITION, Kind.CARRYING}:
        return False
    if Kind.AND in links and Kind.COPULA not in links:
        return False
    if Kind.IN in links and "color" in attributes:
        return False
    if Kind.COPULA in links and all(word.lexeme.is_shade for word in phrase.modifiers):
        return False  # "It was dark."
    return bool(links & {Kind.OR, Kind.NEGATION}) or not earlier.can_describe(list(attributes))


def _infer_attributes(
    phrase: Phrase, previous: Phrase | None, following: Sequence[Phrase], is_keyword_query: bool
) -> tuple[str, ...]:
    links = phrase.link_kinds
    if Kind.ALL_OVER in links or (following and any(link.text == "head to toe" for link in following[0].links)):
        return OUTFIT
    if links & {Kind.WEARING, Kind.IN} and phrase.links[-1].kind is not Kind.DETERMINER:
        return UPPER
    if previous and previous.implied_attributes and links <= {Kind.AND, Kind.OR}:
        return previous.implied_attributes
    is_hair = any(word.lexeme.is_hair_specific for word in phrase.modifiers) or len(phrase.can_describe(HAIR)) > 1
    return HAIR if is_hair or is_keyword_query else ()
