"""A document's bytes, from a file, a pipe or an upload, and the limits that all formats share."""

import codecs
from dataclasses import dataclass
from pathlib import Path

from nmt_cli.documents.opening import open_bytes
from nmt_cli.errors import NmtError
from nmt_cli.text.lines import STANDARD_STREAM, name_of

MAX_MEGABYTES = 200  # This counts a compressed file, or the parts of a Word file, unpacked.
MAX_BYTES = MAX_MEGABYTES * 1_000_000
MAX_NESTING = 256  # It is also the limit of lxml.
_BYTE_ORDER_MARK = "\ufeff"


@dataclass(frozen=True)
class InputFile:
    name: str  # Messages show it, and its extension tells the format.
    content: bytes
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        if len(self.content) > MAX_BYTES:
            raise self.too_large()

    @staticmethod
    def read(path: Path, encoding: str = "utf-8") -> "InputFile":
        is_standard = path == STANDARD_STREAM
        with open(0, "rb", closefd=False) if is_standard else open_bytes(path) as file:
            return InputFile(name_of(path), file.read(MAX_BYTES + 1), encoding)

    def text(self) -> str:
        """Decodes the file. Its line ends stay as they are, and a byte order mark goes."""
        try:
            text = self.content.decode(self.encoding)
        except UnicodeDecodeError as error:
            before = self.content[: error.start].decode(self.encoding, errors="replace")
            raise self._not_text(before) from None
        # UTF-16 that is read as anything else is full of NULs.
        if "\0" in text:
            raise self._not_text(text.partition("\0")[0])
        return text.removeprefix(_BYTE_ORDER_MARK)

    def encode(self, text: str) -> bytes:
        """Encodes the translation as UTF-8, with a byte order mark if the source had one."""
        marks = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        return text.encode("utf-8-sig" if self.content.startswith(marks) else "utf-8")

    def error(self, line: int, fault: str) -> NmtError:
        return NmtError(f"{self.name}, line {line:,}: {fault}")

    def too_large(self) -> NmtError:
        return NmtError(f"{self.name} holds over {MAX_MEGABYTES} MB. Split it.")

    def too_deep(self, line: int) -> NmtError:
        return self.error(line, f"this is nested over {MAX_NESTING} levels deep. Flatten it.")

    def _not_text(self, before: str) -> NmtError:
        return self.error(
            before.count("\n") + 1,
            f"this is not {self.encoding} text, or it holds a NUL.\n"
            "Save it as UTF-8, or name its encoding with --encoding: cp1252 and utf-16 are common.",
        )
