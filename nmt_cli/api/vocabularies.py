"""`--vocab-from`: the vocabulary of a model, of prepared data, or of a SentencePiece file."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nmt_cli.checkpoint.record import MODEL_FORMAT, read_record, read_vocabulary
from nmt_cli.data.dataset import DATA_FORMAT, Dataset
from nmt_cli.errors import NmtError
from nmt_cli.storage import check_digests
from nmt_cli.text.languages import Languages
from nmt_cli.vocabulary.directions import Directions
from nmt_cli.vocabulary.interface import Vocabulary
from nmt_cli.vocabulary.loader import VOCABULARY_FILES
from nmt_cli.vocabulary.supplied import read_sentencepiece_file


class GivenVocabulary(NamedTuple):
    vocabulary: Vocabulary
    origin: Path  # the file or folder that it was read from
    directions: Directions  # with the prompts that its origin has, or would have, for them


def read_given_vocabulary(path: Path, wanted: Sequence[Languages]) -> GivenVocabulary:
    if not path.exists():
        raise NmtError(
            f"{path} does not exist. Name a model, prepared data or a SentencePiece model's file."
        )
    is_in_our_folder = MODEL_FORMAT.is_in(path.parent) or DATA_FORMAT.is_in(path.parent)
    if path.name in VOCABULARY_FILES and is_in_our_folder:
        path = path.parent  # The folder knows more of its vocabulary than the one file says.
    if not path.is_dir():
        return GivenVocabulary(read_sentencepiece_file(path), path, Directions.for_training(wanted))
    if DATA_FORMAT.is_in(path):
        dataset = Dataset(path)
        check_digests(path, {name: dataset.digests[name] for name in dataset.vocabulary.files})
        directions = Directions.of(dataset.directions)
        return GivenVocabulary(dataset.vocabulary, path, directions.tuned_for(wanted))

    from nmt_cli.checkpoint.run_folder import find_model  # Only this case needs torch.

    folder = find_model(path)
    record, digests = read_record(folder)
    vocabulary = read_vocabulary(folder, record, digests)
    return GivenVocabulary(vocabulary, folder, record.directions.tuned_for(wanted))
