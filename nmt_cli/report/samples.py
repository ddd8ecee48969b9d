"""What a run's model makes of a few sentences: its translations, and where it looks."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import torch

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.decoding.forced import ForcedPass
from nmt_cli.errors import NmtError
from nmt_cli.text.languages import Languages, listed, standard_code
from nmt_cli.translation.translator import Translator, towards
from nmt_cli.vocabulary.interface import WORD_START

_MAX_PIECES = 64  # on each side of an attention map
_READABLE_LENGTH = 45  # in characters, of a sentence whose maps fit a screen
_BYTE_PIECE = re.compile("<0x([0-9A-F]{2})>")
_CPU = torch.device("cpu")  # A GPU may be full with the run itself.


@dataclass(frozen=True)
class Samples:
    made_by: str
    languages: str
    parameters: int
    vocabulary_digest: str
    beam_size: int
    translations: list[str]  # of the run's samples
    attention: dict[str, Any]  # by kind, as attention.js reads it
    attention_languages: str


def make_samples(
    model: Model,
    made_by: str,
    sources: list[tuple[Languages, str]],
    sentence: str | None,
    languages: Languages | None,
) -> Samples:
    """Without a `sentence`, one of the sources gets the attention maps.

    `languages` is the maps' direction. Each source keeps its own, since its reference has it.
    """
    directions = model.record.directions
    trained = list(dict.fromkeys(own for own, _ in sources))
    trained = trained or [directions.implied() or directions.example()]
    directed = model.towards(languages or trained[0])
    translator, wanted = Translator([directed], _CPU), directed.languages.source
    readable = [text for own, text in sources if standard_code(own.source) == standard_code(wanted)]
    if sources and not readable and not sentence:
        own = " and ".join(dict.fromkeys(each.source for each in trained))
        raise NmtError(f"The run's sentences are in {own}. Give one in {wanted} with --sentence.")
    text = sentence or min(readable, key=lambda each: abs(len(each) - _READABLE_LENGTH), default="")
    [source] = model.vocabulary.encode([text])
    if sentence and len(source) > _MAX_PIECES:
        raise NmtError(f"--sentence has {len(source):,} pieces, and the maps show {_MAX_PIECES}.")
    translation = translator.translate([text], raw=True, min_length=1, max_length=_MAX_PIECES)
    [target] = model.vocabulary.encode(translation, as_target=True)
    return Samples(
        made_by=made_by,
        languages=listed(model.towards(each).languages for each in trained),
        parameters=sum(tensor.numel() for tensor in model.weights.values()),
        vocabulary_digest=model.vocabulary.digest,
        beam_size=model.decode.beam_size,
        translations=_translations(translator, sources),
        attention=_attention(directed, source[:_MAX_PIECES], target[:_MAX_PIECES]),
        attention_languages=str(directed.languages),
    )


def _translations(translator: Translator, sources: list[tuple[Languages, str]]) -> list[str]:
    translations = []
    for languages, group in groupby(sources, lambda source: source[0]):
        translations += towards(translator, languages).translate(text for _, text in group)
    return translations


def _attention(model: Model, source: list[int], target: list[int]) -> dict[str, Any]:
    """Stores each weight in a byte. A decoder's row is named by the piece that it writes."""
    forced_pass = ForcedPass([model], _CPU, torch.float32)
    maps = forced_pass.attention_maps((source, target))
    read = piece_labels(model.vocabulary.pieces(forced_pass.framing.source(source)))
    decoded = piece_labels(model.vocabulary.pieces(forced_pass.framing.target(target)))
    fed, written = decoded[:-1], decoded[1:]

    def describe(weights: np.ndarray, rows: list[str], columns: list[str]) -> dict[str, Any]:
        as_bytes = np.rint(255 * weights).astype(np.uint8).tobytes()
        return {
            "layers": weights.shape[0],
            "heads": weights.shape[1],
            "rows": rows,
            "columns": columns,
            "weights": base64.b64encode(as_bytes).decode(),
        }

    return {
        "encoder": describe(maps.encoder, read, read),
        "decoder": describe(maps.decoder, written, fed),
        "cross": describe(maps.cross, written, read),
    }


def piece_labels(pieces: Sequence[str]) -> list[str]:
    """Names each piece for a reader. The two bytes of an ä become "·ä 1/2" and "·ä 2/2"."""
    labels = []
    for are_bytes, group in groupby(pieces, lambda piece: bool(_BYTE_PIECE.fullmatch(piece))):
        if are_bytes:
            labels += _byte_labels(bytes.fromhex(_BYTE_PIECE.sub(r"\1", "".join(group))))
        else:
            labels += map(_label, group)
    return labels


def _byte_labels(encoded: bytes) -> list[str]:
    labels = []
    for character in encoded.decode(errors="surrogateescape"):
        size = len(character.encode(errors="surrogateescape"))
        if size > 1:
            labels += [f"{_label(character)} {part}/{size}" for part in range(1, size + 1)]
        elif character.isascii():
            labels.append(_label(character))
        else:  # The map ends in the middle of a character.
            labels.append("\N{REPLACEMENT CHARACTER}")
    return labels


def _label(piece: str) -> str:
    """A piece that continues a word starts with a dot."""
    if piece[0].isalnum():
        return f"·{piece}"
    return piece.removeprefix(WORD_START) or "␣"
