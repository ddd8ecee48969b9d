"""Opens the vocabulary that a folder of data or a model holds."""

from pathlib import Path

from nmt_cli.storage import reading
from nmt_cli.vocabulary.interface import Vocabulary
from nmt_cli.vocabulary.joint import VOCABULARY_FILE, JointVocabulary
from nmt_cli.vocabulary.marian import MARIAN_FILES, MarianVocabulary


def load_vocabulary(folder: Path) -> Vocabulary:
    """Of either kind."""
    if not (folder / MARIAN_FILES[0]).exists():
        with reading(folder / VOCABULARY_FILE, RuntimeError):
            return JointVocabulary((folder / VOCABULARY_FILE).read_bytes())
    files = {}
    for name in MARIAN_FILES:
        with reading(folder / name):
            files[name] = (folder / name).read_bytes()
    with reading(folder, RuntimeError):
        return MarianVocabulary(files)
