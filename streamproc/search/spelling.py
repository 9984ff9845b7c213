"""Corrects a typo of one edit in a searchable word. The result depends on nothing but the vocabulary."""

from collections.abc import Iterator, Sequence
from string import ascii_lowercase

from streamproc.search.time_clauses import TIME_WORDS
from streamproc.search.vocabulary import LEXICON, Kind
from streamproc.search.word_lists import split_phrases
from streamproc_segmenter.attributes import TERMS

MIN_LENGTH = 3
MIN_LENGTH_WITHOUT_CONTEXT = 7  # a shorter word is corrected only beside a searchable one, as it may be a name

COMMON_SYNONYMS = split_phrases(
    "blonde, grey, dark, navy, beige, khaki, maroon, burgundy, turquoise, silver, brunette, ginger, auburn, medium, "
    "shoulder, hair, haired, ponytail, pigtails, braids, dreadlocks, jacket, coat, hoodie, sweater, sweatshirt, "
    "shirt, tshirt, blouse, jumper, cardigan, jeans, pants, leggings, dress, tracksuit, clothes, clothing, beanie, "
    "helmet, headscarf, glasses, sunglasses, backpack, rucksack, handbag, wearing, carrying, without, colored"
)
# The words that a typo is corrected to. Of two candidates, the earlier wins.
TARGETS = (
    *(value for _, value in TERMS if value in LEXICON and len(value) > MIN_LENGTH),
    *COMMON_SYNONYMS,
    *(word for word in TIME_WORDS if len(word) >= MIN_LENGTH_WITHOUT_CONTEXT),
)
MISSPELLINGS = {
    **{"har": "hair", "hare": "hair", "blew": "blue", "rde": "red", "redd": "red", "genes": "jeans", "jaket": "jacket"},
    **{"kaki": "khaki", "kakhi": "khaki", "biege": "beige", "burnet": "brunette", "wensday": "wednesday"},
    **{"ponytale": "ponytail", "hoddy": "hoodie", "trowsers": "trousers", "gingar": "ginger", "perple": "purple"},
}
# English words that are one edit from a target, and so are no typos.
REAL_WORDS = split_phrases(
    "afternoons, bale, balk, balm, bard, blacks, bland, blank, blend, blind, block, blown, blur, bold, bond, brains, "
    "branded, brands, brawn, brow, chat, chopped, cloths, coal, coast, coax, colt, copped, cost, curl, curry, curtly, "
    "curvy, dank, dare, darn, dart, dressy, duress, evenings, glassed, grab, grad, gram, grasses, gravy, greed, "
    "greens, greet, grew, hail, hailed, hairy, hatred, heir, hired, jacked, jumped, lone, lung, minute, moaning, "
    "mornings, mourning, nave, paints, panes, pans, pant, parts, pats, pick, pine, ping, pins, pint, pints, plants, "
    "punk, shift, shit, shoot, shoots, shore, shorn, shot, shots, shout, shouts, sliver, sorts, sport, sports, "
    "sweeter, tide, tier, ties, tiled, timed, tired, toed, tried, wary, wave, waxy, weaving, whine, whites, write"
)
KNOWN_WORDS = {*REAL_WORDS, *TARGETS, *(word for phrase in LEXICON for word in phrase.split())}


def correct_spelling(word: str, neighbors: Sequence[str]) -> str | None:
    """Return the searchable word that `word` is a typo of, if any. `neighbors` are the words before and after it."""
    correction = _find_correction(word)
    if correction and (len(word) >= MIN_LENGTH_WITHOUT_CONTEXT or not neighbors or any(map(_is_searchable, neighbors))):
        return correction
    return None


def _find_correction(word: str) -> str | None:
    if word in MISSPELLINGS:
        return MISSPELLINGS[word]
    if word in KNOWN_WORDS or not MIN_LENGTH < len(word) <= max(map(len, TARGETS)) + 1 or not word.isalpha():
        return None
    edits = set(_iter_edits(word))
    return next((target for target in TARGETS if target in edits), None)


def _is_searchable(word: str) -> bool:
    lexeme = LEXICON.get(_find_correction(word) or word)
    return lexeme is not None and lexeme.kind in (Kind.MODIFIER, Kind.NOUN, Kind.WEARING)


def _iter_edits(word: str) -> Iterator[str]:
    """Yield the words one deletion, transposition, replacement or insertion away that keep the first letter."""
    for index in range(1, len(word) + 1):
        head, tail = word[:index], word[index:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in ascii_lowercase:
            yield head + letter + tail[1:]
            yield head + letter + tail
