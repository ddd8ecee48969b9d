"""What the translation of a file came to."""

from dataclasses import dataclass, field
from typing import NamedTuple

from nmt_cli.text.languages import Languages


class Review(NamedTuple):
    place: str  # such as "line 12", "key menu.open" or "cue 7"
    warning: str


@dataclass
class Summary:
    """Counts the segments by where their translation came from. In plain text, each line is one."""

    languages: Languages
    format: str
    from_memory: int = 0
    from_model: int = 0
    repeated: int = 0  # These took the model's translation of an equal segment.
    to_review: list[Review] = field(default_factory=list)

    @property
    def segments(self) -> int:
        return self.from_memory + self.from_model + self.repeated
