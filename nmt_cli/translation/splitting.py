"""The split stage: from a segment to sentences that the model can take."""

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.text.languages import standard_code
from nmt_cli.text.lines import is_blank
from nmt_cli.text.placeholder_tokens import normalize_around_tokens
from nmt_cli.text.segment import Segment
from nmt_cli.text.sentences import Extent, Splitter
from nmt_cli.translation.casing import Recaser
from nmt_cli.translation.records import Sentence, SplitSegment
from nmt_cli.vocabulary.framing import Framing
from nmt_cli.vocabulary.interface import TYPED_TAG, WORD_START, Vocabulary

_MOST_PIECES_IN_A_CHARACTER = 4
_MOST_CHARACTERS_IN_A_PIECE = 16


class SentenceSplitter:
    def __init__(self, model: Model, recaser: Recaser) -> None:
        self._vocabulary, self._recaser = model.vocabulary, recaser
        self._longest = model.limits.longest_source
        self._language = standard_code(model.languages.source)
        framing = Framing(model.vocabulary, model.direction.prompt)
        tags = model.vocabulary.typed_tags
        self._positions = framing.longest_source
        self._language_tags = {model.vocabulary.names[piece]: piece for piece in sorted(tags)}
        self._needs_tag = bool(tags) and not framing.before_source

    def split(self, segment: Segment, number: int) -> SplitSegment:
        prefix, start = self._language_tag(segment.text)
        extents = Splitter(segment, self._language, self._fits).sentences(start)
        sentences = [
            Sentence(segment, extent, (number, index), prefix)
            for index, extent in enumerate(extents)
        ]
        warnings = []
        if fragments := sum(extent.is_fragment for extent in extents):
            warnings.append(_too_long(fragments))
        if self._needs_tag and sentences and not prefix:
            some = ", ".join(list(self._language_tags)[:3])
            warnings.append(f"choose a target with -l, or start the line with a tag such as {some}")
        return SplitSegment(segment, sentences, start, warnings)

    def keep_whole(self, segment: Segment, number: int) -> SplitSegment:
        """Cuts only what exceeds the model's positions, and leaves the text as it is."""
        if is_blank(segment.text):
            return SplitSegment(segment, [])
        [pieces] = self._vocabulary.encode([segment.text])
        parts = cut_at_positions_limit(pieces, self._vocabulary, self._positions)
        extent = Extent(0, len(segment.text), is_fragment=len(parts) > 1)
        own_tag, _ = self._language_tag(segment.text)
        # The first part starts with the line's own tag already, and the others need it too.
        sentences = [
            Sentence(segment, extent, (number, index), own_tag if index else (), part)
            for index, part in enumerate(parts)
        ]
        warnings = [_too_long(len(parts))] if extent.is_fragment else []
        return SplitSegment(segment, sentences, warnings=warnings)

    def _language_tag(self, text: str) -> tuple[tuple[int, ...], int]:
        """Reads a multilingual model's tag, and returns its piece and the place of what follows."""
        tag = TYPED_TAG.match(text)
        if not tag or tag[0] not in self._language_tags:
            return (), 0
        return (self._language_tags[tag[0]],), len(text) - len(text[tag.end() :].lstrip())

    def _fits(self, text: str) -> bool:
        if len(text) <= self._longest // _MOST_PIECES_IN_A_CHARACTER:
            return True
        if len(text) > self._longest * _MOST_CHARACTERS_IN_A_PIECE:
            return False
        text = normalize_around_tokens(text)
        [pieces] = self._vocabulary.encode_as_is([text])
        if len(pieces) > self._longest:  # Capitals are many pieces until they are recased.
            [pieces] = self._vocabulary.encode_as_is([self._recaser(text)])
        return len(pieces) <= min(self._longest, self._positions - 2)


def cut_at_positions_limit(
    pieces: list[int], vocabulary: Vocabulary, limit: int
) -> list[list[int]]:
    """Cuts between words, where there are any."""
    parts, start = [], 0
    while len(pieces) - start > limit:
        ends = range(start + limit, start + limit // 2, -1)
        word_starts = (end for end in ends if vocabulary.names[pieces[end]][0] == WORD_START)
        end = next(word_starts, start + limit)
        parts.append(pieces[start:end])
        start = end
    return [*parts, pieces[start:]]


def _too_long(parts: int) -> str:
    return f"too long for the model, so it was translated in {parts:,} parts"
