"""From a Marian model to ours."""

import json
import pickle
import re
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from nmt_cli.checkpoint.model_folder import Model, read_tensors
from nmt_cli.checkpoint.record import MODEL_FORMAT, InputLimits, ModelRecord
from nmt_cli.config import MAX_PIECES, MAX_POSITIONS, DecodeConfig, ModelConfig
from nmt_cli.convert.marian_layout import (
    TABLES,
    WEIGHT_FILES,
    evens_then_odds,
    parts_of,
    permuted,
)
from nmt_cli.errors import DamagedError, NmtError
from nmt_cli.model import Transformer
from nmt_cli.reporter import SILENT, Reporter
from nmt_cli.storage import reading
from nmt_cli.text.languages import Languages, standard_code
from nmt_cli.vocabulary.interface import VocabularyRecord
from nmt_cli.vocabulary.loader import load_vocabulary
from nmt_cli.vocabulary.marian import MARIAN_FILES, MarianVocabulary, marian_directions
from nmt_cli.vocabulary.special import OWN_SPECIAL_IDS

_ACTIVATIONS = {"relu": "relu", "gelu": "gelu", "swish": "swish", "silu": "swish"}
_NEVER = -1e4  # the logit of our start piece, which Marian lacks; it fits in fp16


def read_marian_config(folder: Path, name: str) -> tuple[ModelConfig, dict[str, Any]]:
    """In our terms, and as it stands."""
    path = folder / "config.json"
    if not path.is_file():
        raise NmtError(f"{name} has no config.json, so it is not in Transformers' format.")
    with reading(path):
        theirs = dict(json.loads(path.read_bytes()))
        if theirs.get("format") == MODEL_FORMAT.name:
            raise NmtError(f"{name} is an nmt model already. Use it as it is.")
        if (kind := theirs.get("model_type", "unknown")) != "marian":
            raise NmtError(
                f"{name} has the architecture '{kind}'. Only Marian models can be imported, "
                "such as Helsinki-NLP/opus-mt-en-de."
            )
        needs = {
            "one vocabulary for both languages": theirs.get(
                "share_encoder_decoder_embeddings", True
            ),
            "as many heads in the decoder as in the encoder": theirs["encoder_attention_heads"]
            == theirs["decoder_attention_heads"],
            "one d_ff in both stacks": theirs["encoder_ffn_dim"] == theirs["decoder_ffn_dim"],
            "relu, gelu or swish": theirs["activation_function"] in _ACTIVATIONS,
        }
        if unmet := [need for need, is_met in needs.items() if not is_met]:
            raise NmtError(f"{name} cannot be imported: nmt needs {' and '.join(unmet)}.")
        settings = {key: theirs[key] for key in ("encoder_layers", "decoder_layers", "d_model")}
        settings |= {"d_ff": theirs["encoder_ffn_dim"], "heads": theirs["encoder_attention_heads"]}
        settings |= {"activation": _ACTIVATIONS[theirs["activation_function"]], "biases": "all"}
        return ModelConfig(**settings, dropout=theirs.get("dropout", 0.1)), theirs


def import_marian(
    folder: Path, name: str, languages: Languages | None = None, reporter: Reporter = SILENT
) -> Model:
    config, settings = read_marian_config(folder, name)
    if not (folder / MARIAN_FILES[0]).exists():
        raise NmtError(f"{name} lacks its tokenizer's files: {', '.join(MARIAN_FILES)}.")
    vocabulary = load_vocabulary(folder, VocabularyRecord("marian", OWN_SPECIAL_IDS))
    assert isinstance(vocabulary, MarianVocabulary)
    languages = languages or _languages(folder, name)
    path, theirs = _read_weights(folder, name)
    with reading(path, IndexError, RuntimeError):
        rows, start = list(vocabulary.marian_ids), settings.get("decoder_start_token_id")
        rows[OWN_SPECIAL_IDS.start] = rows[OWN_SPECIAL_IDS.pad] if start is None else start
        table = _table(theirs, settings.get("tie_word_embeddings", True), reporter)
        weights = _our_weights(theirs, table, config, rows, settings.get("scale_embedding", False))
        Transformer.from_weights(config, weights)
    longest = min(MAX_PIECES, settings.get("max_position_embeddings", MAX_POSITIONS) - 1)
    decode = DecodeConfig(alpha=1.0, length_penalty="power")  # as Transformers searches
    directions = marian_directions(languages, vocabulary)
    record = ModelRecord(config, decode, vocabulary.record, directions, InputLimits(longest))
    return Model(record, vocabulary, weights)


def _table(theirs: dict[str, Tensor], is_tied: bool, reporter: Reporter) -> Tensor:
    tables = [theirs[key] for name in TABLES if (key := f"{name}.weight") in theirs]
    table = tables[0] if tables else theirs[f"{TABLES[0]}.weight"]
    if not all(torch.equal(table, other) for other in tables):
        differ = "The model's embeddings and output layer differ"
        if not is_tied:
            raise NmtError(f"{differ}, and nmt needs them tied.")
        # Some converted models hold a stale copy, which tying overwrites.
        reporter.warn(f"{differ}. Its config.json ties them, so the embeddings serve as both.")
    return table


def _our_weights(
    theirs: dict[str, Tensor], table: Tensor, config: ModelConfig, rows: list[int], is_scaled: bool
) -> dict[str, Tensor]:
    order = evens_then_odds(config.d_model).argsort()
    bias = theirs.get("final_logits_bias", torch.zeros(len(table))).flatten()[rows]
    bias[OWN_SPECIAL_IDS.start] = _NEVER
    ours = {"embedding.weight": table[rows][:, order], "embedding.output_bias": bias}
    for name, parts, axis in parts_of(config):
        weight, bias = (
            torch.cat([theirs[f"{p}.{kind}"] for p in parts]) for kind in ("weight", "bias")
        )
        ours[f"{name}.weight"], ours[f"{name}.bias"] = permuted(weight, bias, axis, order)
    if not is_scaled:
        # We always multiply by √d_model, and the last norm makes up for it in the logits.
        last_norm = f"decoder.{config.decoder_layers - 1}.feed_forward.norm"
        for name, power in {
            "embedding.weight": -0.5,
            f"{last_norm}.weight": 0.5,
            f"{last_norm}.bias": 0.5,
        }.items():
            ours[name] = ours[name] * config.d_model**power
    return ours


def _read_weights(folder: Path, name: str) -> tuple[Path, dict[str, Tensor]]:
    safe, pickled = (folder / file for file in WEIGHT_FILES)
    if safe.exists():
        path, tensors = safe, read_tensors(safe)
    elif pickled.exists():
        try:
            path, tensors = pickled, torch.load(pickled, map_location="cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, KeyError, ValueError):
            raise DamagedError(
                f"{pickled} is damaged, or holds more than weights, and was not run.",
                "Download it again; with git, fetch it through git lfs.",
            ) from None
    else:
        raise NmtError(f"{name} has no {' and no '.join(WEIGHT_FILES)}.")
    with reading(path, AttributeError):
        return path, {key: tensor.float() for key, tensor in tensors.items()}


def _languages(folder: Path, name: str) -> Languages:
    path, settings = folder / "tokenizer_config.json", {}
    if path.exists():
        with reading(path):
            settings = dict(json.loads(path.read_bytes()))
    in_name = re.search(r"opus-mt-(?:tc-\w+-)?(\w+)-(\w+)/?$", name)
    stated = settings.get("source_lang"), settings.get("target_lang")
    for source, target in (stated, in_name.groups() if in_name else stated):
        if all(
            isinstance(tag, str) and re.fullmatch(r"\w+(-[A-Z]\w+)*", tag)
            for tag in (source, target)
        ):
            return Languages(_usual_code(str(source)), _usual_code(str(target)))
    raise NmtError(f"{name} does not name its languages. Give them, such as -l en-de.")


def _usual_code(tag: str) -> str:
    """Some models say deu where corpora and clients say de."""
    return standard_code(tag) if len(tag) == 3 else tag
