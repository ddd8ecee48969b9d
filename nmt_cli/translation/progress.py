"""The finished parts of a translation, kept beside its output until that is whole."""

import glob
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nmt_cli.storage.paths import resolved, scratch_beside

_VERSION = 1  # of the records, and of how a file is cut into parts
_KEY_DIGITS = 16


class SavedProgress:
    """A file with a line of JSON for each record. The output's lock guards it too.

    Its name comes from all that decides the translation. So a command with another input, model
    or option neither reads it nor overwrites it.
    """

    def __init__(self, output: Path, identity: dict[str, Any]) -> None:
        self._output = resolved(output)
        key = hashlib.sha256(json.dumps([_VERSION, identity], sort_keys=True).encode()).hexdigest()
        self._path = scratch_beside(self._output, f"progress-{key[:_KEY_DIGITS]}")

    def exists(self) -> bool:
        return self._path.exists()

    def is_of_another_job(self) -> bool:
        """Whether the only progress saved for this output is that of a different command."""
        return not self.exists() and bool(self._all_for_output())

    def records(self) -> Iterator[Any]:
        """Those that are whole. Once they are read, what a kill tore is cut off."""
        if not self.exists():
            return
        whole_bytes = 0
        with self._path.open("rb") as file:
            for line in file:
                try:
                    record = json.loads(line)
                except ValueError:
                    break
                if not line.endswith(b"\n"):
                    break
                whole_bytes += len(line)
                yield record
        os.truncate(self._path, whole_bytes)

    def append(self, record: Any) -> None:
        self._path.touch(0o600)  # it holds the user's text
        with self._path.open("ab") as file:
            file.write(json.dumps(record, ensure_ascii=False).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())

    def remove(self) -> None:
        """Also that of other commands, since the output that they were for is now written."""
        for path in self._all_for_output():
            path.unlink(missing_ok=True)

    def _all_for_output(self) -> list[Path]:
        any_key = "[0-9a-f]" * _KEY_DIGITS
        pattern = scratch_beside(Path(glob.escape(self._output.name)), f"progress-{any_key}")
        return list(self._output.parent.glob(pattern.name))
