"""The pieces that surround a sentence when a model reads or writes it."""

from collections.abc import Sequence

from nmt_cli.config import MAX_POSITIONS
from nmt_cli.vocabulary.directions import Prompt
from nmt_cli.vocabulary.interface import Vocabulary


class Framing:
    def __init__(self, vocabulary: Vocabulary, prompt: Prompt) -> None:
        self.vocabulary = vocabulary
        self.before_source = [vocabulary.ids[name] for name in prompt.before_source]
        forced = [vocabulary.ids[name] for name in prompt.forced]
        self.before_target = [vocabulary.special.start, *forced]
        self.longest_source = MAX_POSITIONS - len(self.before_source) - 1
        self.longest_target = MAX_POSITIONS - len(self.before_target)

    def source(self, pieces: Sequence[int]) -> list[int]:
        """What the encoder reads. A sentence that brings its own language tag gets no second."""
        has_own_tag = bool(pieces) and pieces[0] in self.vocabulary.typed_tags
        prompt = [] if has_own_tag else self.before_source
        return [*prompt, *pieces, self.vocabulary.special.end]

    def target(self, pieces: Sequence[int]) -> list[int]:
        """The decoder is fed all of this but the last piece, and writes all but the first."""
        return [*self.before_target, *pieces, self.vocabulary.special.end]
