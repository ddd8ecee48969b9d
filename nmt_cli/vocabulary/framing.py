"""The pieces that surround a sentence when a model reads or writes it."""

from collections.abc import Sequence

from nmt_cli.config import MAX_POSITIONS
from nmt_cli.vocabulary.directions import Prompt
from nmt_cli.vocabulary.interface import Vocabulary


class Framing:
    """Whatever exceeds the model's positions is left off, so callers split long text first."""

    def __init__(self, vocabulary: Vocabulary, prompt: Prompt) -> None:
        self.vocabulary = vocabulary
        self.before_source = [vocabulary.ids[name] for name in prompt.before_source]
        forced = [vocabulary.ids[name] for name in prompt.forced]
        self.before_target = [vocabulary.special.start, *forced]
        self.longest_source = MAX_POSITIONS - len(self.before_source) - 1
        self.longest_target = MAX_POSITIONS - len(self.before_target)

    def fits(self, source: Sequence[int], target: Sequence[int]) -> bool:
        return len(source) <= self.longest_source and len(target) <= self.longest_target

    def prompt_for(self, pieces: Sequence[int]) -> list[int]:
        """A sentence that brings its own language tag gets no second one."""
        has_own_tag = bool(pieces) and pieces[0] in self.vocabulary.typed_tags
        return [] if has_own_tag else self.before_source

    def source(self, pieces: Sequence[int]) -> list[int]:
        """What the encoder reads."""
        prompt = self.prompt_for(pieces)
        return [*prompt, *pieces[: self.longest_source], self.vocabulary.special.end]

    def target(self, pieces: Sequence[int]) -> list[int]:
        """The decoder is fed all of this but the last piece, and writes all but the first."""
        return [*self.before_target, *pieces[: self.longest_target], self.vocabulary.special.end]
