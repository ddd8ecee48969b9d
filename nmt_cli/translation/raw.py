"""Lines as the model alone translates them. Only what exceeds its positions is cut."""

from collections.abc import Sequence
from itertools import islice

from nmt_cli.config import MAX_POSITIONS
from nmt_cli.decoding.engine import Engine, Search
from nmt_cli.decoding.search import length_limit
from nmt_cli.text.lines import is_blank
from nmt_cli.translation.lines import Joined, Stretch, choices, too_long
from nmt_cli.translation.sentences import AT_LIMIT, Draft
from nmt_cli.vocabulary.interface import WORD_START, Vocabulary

_LIMIT = MAX_POSITIONS - 1


def translate_raw(
    lines: Sequence[str], lines_before: int, engine: Engine, vocabulary: Vocabulary, search: Search
) -> list[list[Joined]]:
    split = [
        [] if is_blank(line) else cut(pieces, vocabulary)
        for line, pieces in zip(lines, vocabulary.encode(lines), strict=True)
    ]
    sources = [part for parts in split for part in parts]
    keys = [
        (n, index) for n, parts in enumerate(split, lines_before) for index in range(len(parts))
    ]
    drafts = (
        [
            Draft(
                vocabulary.decode(pieces),
                score,
                AT_LIMIT if len(pieces) == length_limit(len(source), search.config) else None,
            )
            for pieces, score in found
        ]
        for source, found in zip(sources, engine.search(sources, search, keys), strict=True)
    )
    return [
        [
            _join(line, parts, chosen)
            for chosen in choices(
                list(islice(drafts, len(parts))), search.n_best, bool(search.sampling)
            )
        ]
        for line, parts in zip(lines, split, strict=True)
    ]


def cut(pieces: list[int], vocabulary: Vocabulary) -> list[list[int]]:
    """Between words, where there are any."""
    parts, start = [], 0
    while len(pieces) - start > _LIMIT:
        ends = range(start + _LIMIT, start + _LIMIT // 2, -1)
        end = next((n for n in ends if vocabulary.names[pieces[n]][0] == WORD_START), ends[0])
        parts.append(pieces[start:end])
        start = end
    return [*parts, pieces[start:]]


def _join(line: str, parts: list[list[int]], drafts: Sequence[Draft]) -> Joined:
    text = " ".join(draft.text for draft in drafts if draft.text)
    score = sum((draft.score for draft in drafts), 0.0)
    if len(parts) > 1:
        return Joined(text, score, too_long(len(parts)), [])
    whole = Stretch(slice(0, len(line)), slice(0, len(text)))
    return Joined(text, score, drafts[0].warning if drafts else None, [whole] * len(drafts))
