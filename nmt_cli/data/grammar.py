"""A small English-German grammar that generates the demo's corpus.

The German has three genders, three cases, adjective endings, the verb in second place, and the
verb last after a modal or a conjunction. A model must learn all of that to get a sentence right.
"""

from random import Random
from typing import NamedTuple

PLURAL = 3  # in the tables, after the three genders
NOMINATIVE, ACCUSATIVE, DATIVE = range(3)


def _table(text: str) -> list[list[str]]:
    return [[cell.replace("_", " ") for cell in row.split()] for row in text.split(",")]


# English singular and plural, gender, German singular and plural.
_BEINGS = _table("""
    man men m Mann Männer, woman women f Frau Frauen, child children n Kind Kinder,
    dog dogs m Hund Hunde, cat cats f Katze Katzen, horse horses n Pferd Pferde,
    teacher teachers m Lehrer Lehrer, girl girls n Mädchen Mädchen, cook cooks m Koch Köche,
    sister sisters f Schwester Schwestern, friend friends m Freund Freunde,
    aunt aunts f Tante Tanten, king kings m König Könige, bird birds m Vogel Vögel""")
_THINGS = _table("""
    book books n Buch Bücher, apple apples m Apfel Äpfel, ball balls m Ball Bälle,
    lamp lamps f Lampe Lampen, letter letters m Brief Briefe, flower flowers f Blume Blumen,
    picture pictures n Bild Bilder, key keys m Schlüssel Schlüssel, bag bags f Tasche Taschen,
    bicycle bicycles n Fahrrad Fahrräder, hat hats m Hut Hüte, cup cups f Tasse Tassen""")
_PLACES = _table("""
    house houses n Haus Häuser, bridge bridges f Brücke Brücken, tree trees m Baum Bäume,
    school schools f Schule Schulen, tower towers m Turm Türme, gate gates n Tor Tore""")
_ADJECTIVES = _table("""
    small klein, big groß, old alt, beautiful schön, new neu, white weiß, strange seltsam""")
# English and German, each in the third person singular and then in the plural or infinitive.
_TAKE_A_THING = _table("""
    sees see sieht sehen, buys buy kauft kaufen, finds find findet finden,
    carries carry trägt tragen, paints paint malt malen, hides hide versteckt verstecken""")
_TAKE_A_BEING = _table("""
    hears hear hört hören, visits visit besucht besuchen, greets greet grüßt grüßen""")
_TAKE_THE_DATIVE = _table("""
    helps help hilft helfen, follows follow folgt folgen, thanks thank dankt danken""")
_TAKE_BOTH = _table("""
    gives give gibt geben, shows show zeigt zeigen, brings bring bringt bringen""")
_MODALS = _table("can can kann können, must must muss müssen, wants_to want_to will wollen")
_PREPOSITIONS = _table("behind hinter, next_to neben, in_front_of vor")
_TIMES = _table("today heute, now jetzt, sometimes manchmal, at_night nachts")
_CONJUNCTIONS = _table("because weil, although obwohl, while während")

# By case, then by gender.
_DEFINITE = _table("der die das die, den die das die, dem der dem den")
_INDEFINITE = _table("ein eine ein zwei, einen eine ein zwei, einem einer einem zwei")
_ENDINGS_AFTER_DEFINITE = _table("e e e en, en e e en, en en en en")
_ENDINGS_AFTER_INDEFINITE = _table("er e es e, en e es e, en en en en")


class _Phrase(NamedTuple):
    english: str
    german: str
    plural: bool = False


class _Clause(NamedTuple):
    english: str
    subject: str
    verb: str  # the finite one
    rest: str


def generate_pairs(count: int, seed: int = 1) -> list[tuple[str, str]]:
    """Generates pairs whose English sides all differ."""
    random = Random(seed)
    pairs: dict[str, str] = {}
    while len(pairs) < count:
        english, german = (side[0].upper() + side[1:] + "." for side in _sentence(random))
        pairs[english] = german
    return list(pairs.items())


def _sentence(random: Random) -> tuple[str, str]:
    english, subject, verb, rest = _clause(random)
    german = f"{subject} {verb} {rest}"
    if random.random() < 0.3:
        time, zeit = random.choice(_TIMES)
        english, german = f"{time} {english}", f"{zeit} {verb} {subject} {rest}"
    if random.random() < 0.25:
        because, weil = random.choice(_CONJUNCTIONS)
        reason = _clause(random)
        english += f" {because} {reason.english}"
        german += f", {weil} {reason.subject} {reason.rest} {reason.verb}"
    return english, german


def _clause(random: Random) -> _Clause:
    subject = _noun_phrase(random, _BEINGS, NOMINATIVE)
    verbs, roles = random.choice(
        [
            (_TAKE_A_THING, [(_THINGS, ACCUSATIVE)]),
            (_TAKE_A_BEING, [(_BEINGS, ACCUSATIVE)]),
            (_TAKE_THE_DATIVE, [(_BEINGS, DATIVE)]),
            (_TAKE_BOTH, [(_BEINGS, DATIVE), (_THINGS, ACCUSATIVE)]),
        ]
    )
    objects = [_noun_phrase(random, nouns, case) for nouns, case in roles]
    if random.random() < 0.2:
        behind, hinter = random.choice(_PREPOSITIONS)
        place = _noun_phrase(random, _PLACES, DATIVE)
        objects.append(_Phrase(f"{behind} {place.english}", f"{hinter} {place.german}"))
    english = " ".join(phrase.english for phrase in objects)
    german = " ".join(phrase.german for phrase in objects)
    sees, see, sieht, sehen = random.choice(verbs)
    if random.random() < 0.3:
        # A modal becomes the finite verb, and German puts the infinitive last.
        english, german = f"{see} {english}", f"{german} {sehen}"
        sees, see, sieht, sehen = random.choice(_MODALS)
    english_verb, german_verb = (see, sehen) if subject.plural else (sees, sieht)
    english = f"{subject.english} {english_verb} {english}"
    return _Clause(english, subject.german, german_verb, german)


def _noun_phrase(random: Random, nouns: list[list[str]], case: int) -> _Phrase:
    one, many, gender_mark, eins, viele = random.choice(nouns)
    plural, definite = random.random() < 0.25, random.random() < 0.6
    gender = PLURAL if plural else "mfn".index(gender_mark)
    english, german = (many, viele) if plural else (one, eins)
    if plural and case == DATIVE and not german.endswith("n"):
        german += "n"
    if random.random() < 0.35:
        adjective, stem = random.choice(_ADJECTIVES)
        endings = _ENDINGS_AFTER_DEFINITE if definite else _ENDINGS_AFTER_INDEFINITE
        english, german = f"{adjective} {english}", f"{stem}{endings[case][gender]} {german}"
    if definite:
        article = "the"
    elif plural:
        article = "two"
    else:
        article = "an" if english[0] in "aeiou" else "a"
    artikel = (_DEFINITE if definite else _INDEFINITE)[case][gender]
    return _Phrase(f"{article} {english}", f"{artikel} {german}", plural)
