"""Loops, into which a model falls on input that is unlike its training."""

import re

from nmt_cli.vocabulary.interface import WORD_START, Vocabulary

# These search pieces that are written as characters. A loop is a piece that comes four times in a
# row, or a phrase that comes three times.
_REPEATS = re.compile(r"(.{1,24}?)\1+", re.DOTALL)
_LOOP = re.compile(r"(.)\1{3,}|(.{2,24}?)\2{2,}", re.DOTALL)
_OFFSET = 0x10000  # The character for a piece lies past the surrogates.

# These search text, since "hahaha" or "...." may be a single piece.
_REPEATED_LETTERS = re.compile(r"([^\W\d]{1,4}?)\1{2,}")
_REPEATED_SIGN = re.compile(r"(\S)\1+")
_LETTERS = re.compile(r"[^\W\d]+")
_STUTTER = re.compile(r"([^\W\d]{2,3}?)\1\1")

# People draw out a sound or a stop themselves, as in "哈哈哈哈" and "Warte....".
_MOST_CHARACTERS_IN_A_SOUND = 2
_MOST_REPEATS_OF_A_SOUND = 8


def without_loops(pieces: list[int], source: list[int], vocabulary: Vocabulary) -> list[int]:
    """Cuts each loop down to as many repeats as the source has of anything."""
    if len(pieces) - len(set(pieces)) < 3:  # No loop has fewer repeated pieces.
        return pieces
    text = _as_text(pieces)
    if not _LOOP.search(text):
        return pieces
    source_text = vocabulary.decode(source)
    in_source = max(
        _most_repeats(_REPEATS, _as_text(source)), _most_repeats(_REPEATED_LETTERS, source_text)
    )
    usual_for_a_sound = _MOST_REPEATS_OF_A_SOUND + _most_repeats(_REPEATED_SIGN, source_text) - 1

    def shortened(loop: re.Match[str]) -> str:
        unit = loop[1] or loop[2]
        repeats = len(loop[0]) // len(unit)
        unit_pieces = _as_pieces(unit)
        is_number = vocabulary.decode(unit_pieces).strip(".,").isdigit()
        if is_number or repeats <= in_source + 1:
            return loop[0]
        if repeats <= usual_for_a_sound and _is_sound(unit_pieces, vocabulary):
            last_word = vocabulary.decode(pieces[: loop.end()]).rpartition(" ")[2]
            if not stuttered_words(last_word, source_text):
                return loop[0]
        return unit * in_source

    return _as_pieces(_LOOP.sub(shortened, text))


def stuttered_words(translation: str, source: str) -> list[str]:
    """Finds words such as "Marchchch", in which a syllable comes three times in a row."""
    if not _STUTTER.search(translation) or _STUTTER.search(source):
        return []
    return [word for word in _LETTERS.findall(translation) if _stutters(word)]


def _stutters(word: str) -> bool:
    """Spares "Hahaha", "Neeeeeein", and scripts without case, whose letters may be whole words."""
    stutter = _STUTTER.search(word.lower())
    if stutter is None or stutter.start() == 0:
        return False
    return stutter[1].islower() and len(set(stutter[1])) > 1


def _most_repeats(pattern: re.Pattern[str], text: str) -> int:
    return max((len(run[0]) // len(run[1]) for run in pattern.finditer(text)), default=1)


def _is_sound(pieces: list[int], vocabulary: Vocabulary) -> bool:
    """Tells whether the pieces are a character or two within a word."""
    if any(vocabulary.names[piece].startswith(WORD_START) for piece in pieces):
        return False
    return len(vocabulary.decode(pieces)) <= _MOST_CHARACTERS_IN_A_SOUND


def _as_text(pieces: list[int]) -> str:
    return "".join([chr(_OFFSET + piece) for piece in pieces])


def _as_pieces(text: str) -> list[int]:
    return [ord(character) - _OFFSET for character in text]
