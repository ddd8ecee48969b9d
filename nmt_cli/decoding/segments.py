"""The text around the model: from a line to the segments that it translates, and back."""

from dataclasses import dataclass

from nmt_cli.config import MAX_POSITIONS
from nmt_cli.data.cleaning import MAX_PIECES
from nmt_cli.data.text import is_blank
from nmt_cli.data.vocabulary import Vocabulary


@dataclass(frozen=True)
class Line:
    """A line as the model gets it: no segment if it is blank, several if it is too long."""

    segments: list[list[int]]
    copied: str = ""  # the translation, if there is nothing for the model to do


def split_lines(lines: list[str], vocabulary: Vocabulary, raw: bool) -> list[Line]:
    """`raw` leaves to the model all that it can take; otherwise, what it can have learnt."""
    limit = MAX_POSITIONS - 1 if raw else MAX_PIECES
    split = []
    for line, pieces in zip(lines, vocabulary.encode(lines), strict=True):
        if is_blank(line):
            split.append(Line([]))
        elif not raw and not any(map(str.isalpha, line)):
            split.append(Line([], copied=vocabulary.decode(pieces)))
        else:
            split.append(Line(_cut(pieces, limit, vocabulary)))
    return split


def _cut(pieces: list[int], limit: int, vocabulary: Vocabulary) -> list[list[int]]:
    """Parts of at most `limit` pieces, cut between words where there are any."""
    parts, start = [], 0
    while len(pieces) - start > limit:
        ends = range(start + limit, start + limit // 2, -1)
        end = next((end for end in ends if vocabulary.starts_word(pieces[end])), ends[0])
        parts.append(pieces[start:end])
        start = end
    return [*parts, pieces[start:]]
