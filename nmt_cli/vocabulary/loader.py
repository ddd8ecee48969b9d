"""Opens the vocabulary that a folder of data or a model holds."""

from pathlib import Path
from typing import Any

from nmt_cli.storage import reading
from nmt_cli.vocabulary.interface import Vocabulary, VocabularyRecord
from nmt_cli.vocabulary.joint import JointVocabulary
from nmt_cli.vocabulary.marian import MARIAN_FILES, MarianVocabulary
from nmt_cli.vocabulary.published import PublishedVocabulary
from nmt_cli.vocabulary.supplied import SuppliedVocabulary

_KINDS: dict[str, type[Vocabulary]] = {
    "joint": JointVocabulary,
    "marian": MarianVocabulary,
    "published": PublishedVocabulary,
    "supplied": SuppliedVocabulary,
}
VOCABULARY_FILES = tuple(name for kind in _KINDS.values() for name in kind.file_names)


def load_vocabulary(folder: Path, record: VocabularyRecord) -> Vocabulary:
    kind, files = _KINDS[record.kind], {}
    for name in kind.file_names:
        with reading(folder / name):
            files[name] = (folder / name).read_bytes()
    culprit = folder / kind.file_names[0] if len(files) == 1 else folder
    with reading(culprit, RuntimeError):
        return kind(files, record.special)


def version_1_vocabulary(folder: Path) -> dict[str, Any]:
    """Version 1 of the formats stored no `VocabularyRecord`, so the files' names must tell."""
    kind = "marian" if (folder / MARIAN_FILES[0]).exists() else "joint"
    return {"kind": kind, "special": {"pad": 0, "unknown": 1, "start": 2, "end": 3}}
