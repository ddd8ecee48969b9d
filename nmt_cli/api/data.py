"""`nmt preprocess` and `nmt batch-by-length`."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nmt_cli.api.arguments import check_counts
from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.config import TrainConfig
from nmt_cli.data.batching import length_histogram, padding_share, plan_batches
from nmt_cli.data.cleaning import REASONS
from nmt_cli.data.formats.reading import Columns
from nmt_cli.data.matching import match_corpora
from nmt_cli.errors import NmtError, OptionError, as_own_errors
from nmt_cli.storage import PathLike, check_not_among, one_or_several
from nmt_cli.text.language_codes import closest_code
from nmt_cli.text.languages import DirectionsLike, parse_directions
from nmt_cli.text.lines import check_encoding, write_lines

if TYPE_CHECKING:
    from nmt_cli.data.monolingual import MonolingualText
    from nmt_cli.data.preparing import DataRequest


@as_own_errors()
def preprocess(
    languages: DirectionsLike,
    train: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    valid: PathLike | Sequence[PathLike] | None = None,
    test: PathLike | Sequence[PathLike] | None = None,
    vocab_size: int | None = None,
    vocab_from: PathLike | None = None,
    keep: Sequence[str] = (),
    encoding: str = "utf-8",
    columns: str | Sequence[str | int] | None = None,
    threads: int | None = None,
    force: bool = False,
    reporter: Reporter = SILENT,
) -> dict[str, Any]:
    """Does what `nmt preprocess` does, and returns what its `--json` prints."""
    from nmt_cli.data.preparing import prepare

    check_counts(vocab_size=vocab_size, threads=threads)
    request = data_request(
        languages, train, valid, test, vocab_size, vocab_from, keep, encoding, columns
    )
    return prepare(request, Path(output), force, threads, reporter).summary


def data_request(
    languages: DirectionsLike,
    train: PathLike | Sequence[PathLike] | None,
    valid: PathLike | Sequence[PathLike] | None,
    test: PathLike | Sequence[PathLike] | None,
    vocab_size: int | None,
    vocab_from: PathLike | None,
    keep: Sequence[str],
    encoding: str,
    columns: str | Sequence[str | int] | None = None,
) -> "DataRequest":
    from nmt_cli.data.preparing import DataRequest
    from nmt_cli.vocabulary.directions import Direction, Directions

    wanted = parse_directions(languages)
    keep = (keep,) if isinstance(keep, str) else tuple(keep)
    if unknown := set(keep) - set(REASONS):
        raise NmtError(f"There is no filter {min(unknown)}. Choose {', '.join(REASONS)}.")
    if vocab_from and vocab_size:
        raise NmtError("A vocabulary that is given has its size. Leave out --vocab-size.")
    vocabulary, origin, directions = None, None, Directions.for_training(wanted)
    if vocab_from:
        from nmt_cli.api.vocabularies import read_given_vocabulary

        vocabulary, origin, directions = read_given_vocabulary(Path(vocab_from), wanted)
    chosen = None if columns is None else Columns.parse(columns)
    names = _names(train), _names(valid or None), _names(test or None)
    return DataRequest(
        tuple(Direction(each, directions.choose(each).prompt) for each in wanted),
        *match_corpora(wanted, *names, check_encoding(encoding), chosen),
        vocab_size,
        vocabulary,
        keep,
        origin,
    )


def monolingual_texts(
    mono: Mapping[str, PathLike | Sequence[PathLike]], data: "DataRequest", encoding: str
) -> list["MonolingualText"]:
    """Gives each text its language as the directions spell it."""
    from nmt_cli.data.monolingual import MonolingualText

    if not isinstance(mono, Mapping):
        raise OptionError('mono must map languages to files, as {"de": "more.de"} does.')
    codes = list(dict.fromkeys(code for each in data.directions for code in each.languages))
    texts = []
    for given, names in mono.items():
        language = closest_code(given, codes)
        if language is None:
            raise OptionError(f"--mono names {given}, but the languages are {', '.join(codes)}.")
        texts += [MonolingualText.find(name, language, encoding) for name in _names(names)]
    return texts


def _names(paths: PathLike | Sequence[PathLike] | None) -> list[str]:
    return [] if paths is None else [os.fspath(name) for name in one_or_several(paths)]


def batch_by_length(
    data: Path, *, max_tokens: int, epoch: int, output: Path | None
) -> dict[str, Any]:
    """Plans one epoch's batches, and returns what `--json` prints. `output` gets the plan."""
    from nmt_cli.data.dataset import DATA_FORMAT, Dataset

    dataset = Dataset(data)
    lengths = dataset.train.lengths
    if max_tokens < lengths.max():
        raise NmtError(
            f"The longest sentence in {data} has {lengths.max()} tokens. "
            "Give --max-tokens at least that."
        )
    batches = plan_batches(lengths, max_tokens, TrainConfig.seed, epoch - 1)
    if output:
        check_not_among(output, [data / name for name in (DATA_FORMAT.header, *dataset.digests)])
        write_lines(output, (json.dumps(_describe(batch, lengths[batch])) for batch in batches))
    return {
        "pairs": len(lengths),
        "batches": len(batches),
        "padding": padding_share(lengths, batches),
        "histogram": [bin._asdict() for bin in length_histogram(lengths)],
    }


def _describe(batch: np.ndarray, lengths: np.ndarray) -> dict[str, object]:
    source_length, target_length = lengths.max(axis=0).tolist()
    return {"source_length": source_length, "target_length": target_length, "pairs": batch.tolist()}
