"""The lexicon: what each word or phrase of a free-text query means."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from streamproc.search import word_lists
from streamproc.search.word_lists import split_phrases
from streamproc_segmenter.attributes import ATTRIBUTES, CLOTHING_COLORS

HAIR: tuple[str, ...] = "color", "length", "style"
UPPER: tuple[str, ...] = ("upper_color",)
LOWER: tuple[str, ...] = ("lower_color",)
OUTFIT = UPPER + LOWER
CLOTHING_COLOR_ATTRIBUTES = *OUTFIT, "hat_color"


class Kind(Enum):
    # Content words, which form noun phrases.
    MODIFIER = auto()  # a color, length or style
    NOUN = auto()  # hair, or something that is worn
    OTHER_NOUN = auto()  # takes its modifiers out of the search: "white van"
    PERSON = auto()  # likewise, except for modifiers that only describe hair: "blond woman"
    PRONOUN = auto()
    UNKNOWN = auto()
    CAMERA = auto()
    TIME = auto()
    # Function words and punctuation, which link noun phrases.
    FILLER = auto()  # has no effect
    DETERMINER = auto()
    PREPOSITION = auto()
    WITH = auto()
    IN = auto()
    WEARING = auto()
    ALL_OVER = auto()  # a color after it holds for the whole outfit
    MATCHING = auto()
    COPULA = auto()
    COLON = auto()
    AND = auto()
    OR = auto()
    COMMA = auto()
    BUT = auto()
    FULL_STOP = auto()
    NEGATION = auto()
    UNCERTAINTY = auto()  # the rest of the clause was not observed
    CARRYING = auto()  # the next garment is not worn
    CAMERA_LABEL = auto()


@dataclass(frozen=True)
class Lexeme:
    """The meaning of a word or phrase."""

    kind: Kind
    terms: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # that a noun states, or a modifier can state
    accepts: tuple[str, ...] = ()  # of a noun: the attributes that its modifiers describe
    is_hair_specific: bool = False  # of a modifier: it describes hair without the noun
    is_default: bool = False  # of a modifier: it holds only if the noun has no other color
    is_shade: bool = False  # of a modifier: before a color, it only qualifies that color
    is_demographic: bool = False  # names sex, age or ethnicity, which are never searched


FUNCTION_WORDS = {
    Kind.FILLER: "i, we, me, it, its, which, that, who, there, please, find, show, search, look for, looking for, "
    "search for, color, colour, colored, coloured, colors, colours, length, style, ish, very, quite, really, fairly, "
    "rather, pretty, slightly, somewhat, kind of, sort of, kinda, a bit, a little, mostly, mainly, completely, "
    "totally, just, also, too, as well, even, still, definitely, certainly, clearly, sure, certain, maybe, perhaps, "
    "possibly, poss, probably, likely, might, may, could, would, think, thought, believe, believed, guess, remember, "
    "recall, notice, noticed, saw, see, seen, last seen, say, said, did, do, does, either, im, id, ive, am, yes, "
    "one, ones, like, bright, deep, neon, fluorescent, vivid, faded, plain, solid, natural, lt, at all, appear to, "
    "appeared to, appears to, seem to, seemed to, seems to, to be, to have, described as, "
    "visible, more, more of a, got",
    Kind.DETERMINER: "a, an, the, some, any, this, those, these, pair of, kind of a, sort of a, my, their",
    Kind.PREPOSITION: "on, at, by, near, from, of, to, for, into, under, underneath, beneath, over, outside, inside, "
    "through, around, about, as, than, when, then, so, because, if",
    Kind.WITH: "with, w/, has, had, have, having, accompanied by, along with, next to, beside, talking to",
    Kind.IN: "in",
    Kind.WEARING: "wearing, wears, wore, wear, sporting, lsw, had on, has on, wrg",
    Kind.ALL_OVER: "all, all in, dressed, dressed in, dressed all in, clad in, head to toe, head to toe in",
    Kind.MATCHING: "matching",
    Kind.COPULA: "is, was, are, were, be, been, being, looked, looks, seemed, seems, appeared, appears, dyed, cut, "
    "worn, kept, both",
    Kind.AND: "and, plus",
    Kind.OR: "or, nor",
    Kind.BUT: "but, though, although, however, whereas",
    Kind.NEGATION: "no, not, without, w/o, never, neither, none, non, isnt, wasnt, arent, werent, didnt, doesnt, dont, "
    "hadnt, hasnt, rather than, instead of, except, anything but, other than",
    Kind.UNCERTAINTY: "not sure, not certain, unsure, uncertain, unknown, unk, unclear, no idea, whether, dont know, "
    "do not know, dont remember, do not remember, dont recall, do not recall, cant, cannot, can not, couldnt, "
    "could not, unable to, didnt get a look, didnt get a good look, hard to tell, hard to say",
    Kind.CARRYING: "carrying, carried, carries, holding, held, holds, dropped, removed, took off, stole, stolen, "
    "grabbed",
    Kind.CAMERA_LABEL: "camera, cameras, cam",
}


def _iter_values_by_phrase(table: Mapping[str, str], own_names: Iterable[str]) -> Iterator[tuple[str, tuple[str, ...]]]:
    yield from ((name, (name,)) for name in own_names)
    for values, phrases in table.items():
        yield from ((phrase, tuple(values.split())) for phrase in split_phrases(phrases))


def _iter_modifiers() -> Iterator[tuple[str, Lexeme]]:
    terms: dict[str, dict[str, tuple[str, ...]]] = {}
    for phrase, values in _iter_values_by_phrase(word_lists.CLOTHING_COLOR_PHRASES, CLOTHING_COLORS):
        terms[phrase] = dict.fromkeys(CLOTHING_COLOR_ATTRIBUTES, values)
    for phrase, values in _iter_values_by_phrase(word_lists.HAIR_COLOR_PHRASES, ATTRIBUTES["color"].values):
        terms.setdefault(phrase, {})["color"] = values
    terms |= {form: terms[color] for form, color in word_lists.COLOR_SUFFIX_FORMS.items()}
    for (name, value_names), phrases in word_lists.HAIR_SHAPE_PHRASES.items():
        terms |= {phrase: {name: tuple(value_names.split())} for phrase in split_phrases(phrases)}
    shades = split_phrases(word_lists.SHADES)
    yield from ((phrase, Lexeme(Kind.MODIFIER, terms[phrase], is_shade=phrase in shades)) for phrase in terms)
    for (name, value_names), phrases in word_lists.HAIR_SPECIFIC_PHRASES.items():
        lexeme = Lexeme(Kind.MODIFIER, {name: tuple(value_names.split())}, is_hair_specific=True)
        yield from ((phrase, lexeme) for phrase in split_phrases(phrases))
    for phrase, values in _iter_values_by_phrase(word_lists.DEFAULT_COLOR_PHRASES, ()):
        yield phrase, Lexeme(Kind.MODIFIER, dict.fromkeys(OUTFIT, values), is_default=True)


def _iter_phrase_groups() -> Iterator[tuple[str, Lexeme]]:
    """Yield comma-separated phrases with the meaning that they share."""
    yield from ((phrases, Lexeme(kind)) for kind, phrases in FUNCTION_WORDS.items())
    yield "his, her", Lexeme(Kind.DETERMINER, is_demographic=True)
    yield "he, she, him, hes, shes, hed", Lexeme(Kind.PRONOUN, is_demographic=True)
    yield word_lists.PERSON_NOUNS, Lexeme(Kind.PERSON)
    yield "they, them", Lexeme(Kind.PRONOUN)
    yield ",".join(word_lists.BUILD_WORDS), Lexeme(Kind.PERSON)
    yield word_lists.BRAND_NAMES, Lexeme(Kind.UNKNOWN)
    yield word_lists.DEMOGRAPHIC_NOUNS, Lexeme(Kind.PERSON, is_demographic=True)
    yield word_lists.OTHER_NOUNS, Lexeme(Kind.OTHER_NOUN)
    yield word_lists.HAIR_NOUNS, Lexeme(Kind.NOUN, accepts=HAIR)
    yield "head", Lexeme(Kind.NOUN, accepts=("length",))
    yield word_lists.UPPER_NOUNS, Lexeme(Kind.NOUN, accepts=UPPER)
    yield word_lists.HAT_NOUNS, Lexeme(Kind.NOUN, {"hat": ("hat",)}, accepts=("hat_color",))
    yield "khakis", Lexeme(Kind.NOUN, {"lower_type": ("trousers",), "lower_color": ("brown",)}, accepts=LOWER)
    for table, accepts in (word_lists.LOWER_NOUNS, LOWER), (word_lists.OUTFIT_NOUNS, OUTFIT):
        for value, phrases in table.items():
            yield phrases, Lexeme(Kind.NOUN, {"lower_type": (value,)} if value else {}, accepts)
    for terms_table, accepts in (word_lists.HAIRSTYLE_NOUNS, HAIR), (word_lists.ACCESSORY_NOUNS, ()):
        for (name, value), phrases in terms_table.items():
            yield phrases, Lexeme(Kind.NOUN, {name: (value,)}, accepts)


LEXICON = {phrase: lexeme for phrases, lexeme in _iter_phrase_groups() for phrase in split_phrases(phrases)} | dict(
    _iter_modifiers()
)
