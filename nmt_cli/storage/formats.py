"""The header that every stored format carries, and the checksums of its files."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nmt_cli.errors import DamagedError, NmtError
from nmt_cli.storage.files import new_file

OWN_FILES = "own_files"  # the field of a header that lists what nmt wrote into the folder


@dataclass(frozen=True)
class Format:
    """A kind of folder, recognised by a JSON file that names the kind and its version."""

    name: str
    version: int
    header: str
    # Makes the fields of an older version, and their folder, into those of this version.
    upgrade: Callable[[dict[str, Any], Path], dict[str, Any]] | None = None

    def is_in(self, folder: Path) -> bool:
        return (folder / self.header).is_file()

    def write(self, folder: Path, fields: dict[str, Any]) -> None:
        (folder / self.header).write_text(self._text(fields), encoding="utf-8")

    def rewrite(self, folder: Path, fields: dict[str, Any]) -> None:
        """Writes into a folder that others may be reading, and not into a draft."""
        with new_file(folder / self.header) as draft:
            draft.write_text(self._text(fields), encoding="utf-8")

    def _text(self, fields: dict[str, Any]) -> str:
        header = {"format": self.name, "version": self.version, **fields}
        return json.dumps(header, indent=2, allow_nan=False) + "\n"

    def read(self, folder: Path) -> dict[str, Any]:
        path = folder / self.header
        with reading(path):
            fields = dict(json.loads(path.read_bytes()))
            if fields.pop("format", None) != self.name:
                foreign = "model_type" in fields  # as in Transformers' config.json
                advice = "Convert it with nmt import." if foreign else "Name one made by nmt."
                raise DamagedError(f"{path} is not that of an {self.name}.", advice)
            version = fields.pop("version")
            if type(version) is not int:
                raise ValueError("its version is not a whole number")
            if version > self.version:
                raise NmtError(
                    f"{path} has format version {version}, and this nmt reads up to version "
                    f"{self.version}.\nUpgrade nmt to open it."
                )
            fields.pop(OWN_FILES, None)
            if version < self.version and self.upgrade:
                fields = self.upgrade(fields, folder)
        return fields


@contextmanager
def reading(path: Path, *errors: type[Exception]) -> Iterator[None]:
    """Blames `path` when it is missing or its content is not what was once written there."""
    signs: tuple[type[Exception], ...] = (ValueError, KeyError, TypeError, RecursionError, *errors)
    try:
        yield
    except FileNotFoundError as error:
        raise DamagedError(f"{path} is missing.") from error
    except signs as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise DamagedError(f"{path} is damaged ({reason}).") from error


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digests_of(folder: Path) -> dict[str, str]:
    return {file.name: digest(file) for file in sorted(folder.iterdir())}


def check_digests(folder: Path, digests: dict[str, str]) -> None:
    for name, expected in digests.items():
        with reading(folder / Path(name).name):
            if digest(folder / Path(name).name) != expected:
                raise ValueError("it has changed since it was written")
