"""What every format implements: a file becomes units, and their translations become a file."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from nmt_cli.documents.input_file import InputFile
from nmt_cli.text.languages import Languages
from nmt_cli.text.segment import Segment

# Each string's place repeats the keys above it, so a longer one would cost quadratic memory.
MAX_GROUP_KEY = 2_000
GROUP_KEY_TOO_LONG = f"the key of these strings has over {MAX_GROUP_KEY:,} characters. Shorten it."


class Entry(NamedTuple):
    """A string of a catalogue, which a memory may hold whole. It gives one unit or several."""

    key: str
    content: str
    is_xml: bool = False  # The content is as the file writes it, so only such a file can hold it.


@dataclass(frozen=True, eq=False)
class Unit:
    """A segment of a document, and where it stands."""

    segment: Segment
    place: str  # A user can find it by this: "line 12", "cue 7", "key menu.open".
    entry: Entry | None = None
    # Whether printf and brace placeholders, addresses and emoji are still to be found in its text.
    guess_placeholders: bool = True
    warnings: tuple[str, ...] = ()  # They hold for any translation that a model makes of it.


@dataclass(frozen=True)
class Target:
    """A unit's translation. The `source` of each of its spans is that span in the unit."""

    segment: Segment
    warnings: tuple[str, ...] = ()
    is_approved: bool = False  # It comes from the memory.
    is_whole_entry: bool = False  # Its text is the content for the unit's entry, ready to write.


class Document(ABC):
    """A parsed file. A format's constructor fills `units`, or raises `NmtError`."""

    def __init__(self, file: InputFile, languages: Languages) -> None:
        self.file = file
        self.languages = languages
        self.units: list[Unit] = []

    @staticmethod
    def named_languages(file: InputFile) -> tuple[str, str]:
        """Returns the source and the target language. One that the file does not name is empty."""
        return "", ""

    @abstractmethod
    def write(self, targets: Mapping[Unit, Target]) -> bytes:
        """Returns the translated file. The targets' text is plain, and is escaped here."""
