"""Marian models in Transformers' format, in and out.

They are the paper's post-norm model with biases everywhere. Their sinusoids have all sines before
all cosines, which is our model with its d_model axis permuted throughout.
"""

import json
import pickle
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from nmt_cli.checkpoint.model_folder import MODEL_FORMAT, Experience, Model, read_tensors
from nmt_cli.config import BOS, EOS, MAX_PIECES, MAX_POSITIONS, PAD, DecodeConfig, ModelConfig
from nmt_cli.data.languages import Languages
from nmt_cli.data.marian_vocabulary import MARIAN_FILES, MarianVocabulary, load_vocabulary
from nmt_cli.data.vocabulary import VOCABULARY_FILE
from nmt_cli.errors import DamagedError, NmtError
from nmt_cli.model import Transformer
from nmt_cli.storage import reading

WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
_TABLES = ("model.shared", "model.encoder.embed_tokens", "model.decoder.embed_tokens", "lm_head")
_ACTIVATIONS = {"relu": "relu", "gelu": "gelu", "swish": "swish", "silu": "swish"}
_NEVER = -1e4  # the logit of our start piece, which Marian lacks; it fits in fp16
_ATTENTION = {
    "self_attention": ("self_attn", {"w_qkv": "qkv", "w_o": "o"}),
    "source_attention": ("encoder_attn", {"w_q": "q", "w_kv": "kv", "w_o": "o"}),
}


def _parts(config: ModelConfig) -> Iterator[tuple[str, list[str], int]]:
    """Each of our modules, those of theirs that it joins, and its weight's axis of d_model."""
    for stack, depth in (("encoder", config.encoder_layers), ("decoder", config.decoder_layers)):
        for layer in range(depth):
            ours, theirs = f"{stack}.{layer}", f"model.{stack}.layers.{layer}"
            for name in list(_ATTENTION)[: 1 + (stack == "decoder")]:
                block, products = _ATTENTION[name]
                for product, letters in products.items():
                    names = [f"{theirs}.{block}.{'out' if x == 'o' else x}_proj" for x in letters]
                    yield f"{ours}.{name}.sublayer.{product}", names, int(letters != "o")
                yield f"{ours}.{name}.norm", [f"{theirs}.{block}_layer_norm"], 0
            yield f"{ours}.feed_forward.sublayer.w_1", [f"{theirs}.fc1"], 1
            yield f"{ours}.feed_forward.sublayer.w_2", [f"{theirs}.fc2"], 0
            yield f"{ours}.feed_forward.norm", [f"{theirs}.final_layer_norm"], 0


def _evens_then_odds(d_model: int) -> Tensor:
    return torch.cat([torch.arange(0, d_model, 2), torch.arange(1, d_model, 2)])


def _permuted(weight: Tensor, bias: Tensor, axis: int, order: Tensor) -> tuple[Tensor, Tensor]:
    return weight.index_select(axis, order), bias if axis else bias[order]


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


def import_marian(folder: Path, name: str, languages: Languages | None = None) -> Model:
    config, settings = read_marian_config(folder, name)
    if not (folder / MARIAN_FILES[0]).exists():
        raise NmtError(f"{name} lacks its tokenizer's files: {', '.join(MARIAN_FILES)}.")
    vocabulary = load_vocabulary(folder)
    assert isinstance(vocabulary, MarianVocabulary)
    languages = languages or _languages(folder, name)
    path, theirs = _read_weights(folder, name)
    with reading(path, IndexError, RuntimeError):
        rows, start = list(vocabulary.marian_ids), settings.get("decoder_start_token_id")
        rows[BOS] = rows[PAD] if start is None else start
        weights = _our_weights(theirs, config, rows, settings.get("scale_embedding", False))
        Transformer.from_weights(config, weights)
    longest = min(MAX_PIECES, settings.get("max_position_embeddings", MAX_POSITIONS) - 1)
    decode = DecodeConfig(alpha=1.0, length_penalty="power")  # as Transformers searches
    return Model(languages, config, decode, vocabulary, weights, Experience(longest))


def _our_weights(
    theirs: dict[str, Tensor], config: ModelConfig, rows: list[int], is_scaled: bool
) -> dict[str, Tensor]:
    tables = [theirs[key] for name in _TABLES if (key := f"{name}.weight") in theirs]
    table = tables[0] if tables else theirs[f"{_TABLES[0]}.weight"]
    if not all(torch.equal(table, other) for other in tables):
        raise NmtError("The model's embeddings and output layer differ, and nmt needs them tied.")
    order = _evens_then_odds(config.d_model).argsort()
    bias = theirs.get("final_logits_bias", torch.zeros(len(table))).flatten()[rows]
    bias[BOS] = _NEVER
    ours = {"embedding.weight": table[rows][:, order], "embedding.output_bias": bias}
    for name, parts, axis in _parts(config):
        weight, bias = (
            torch.cat([theirs[f"{p}.{kind}"] for p in parts]) for kind in ("weight", "bias")
        )
        ours[f"{name}.weight"], ours[f"{name}.bias"] = _permuted(weight, bias, axis, order)
    if (
        not is_scaled
    ):  # we always multiply by √d_model, and the last norm makes up for it in the logits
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
            return Languages(str(source), str(target))
    raise NmtError(f"{name} does not name its languages. Give them, such as -l en-de.")


def export_marian(model: Model, folder: Path) -> None:
    config, vocabulary = model.config, model.vocabulary
    needs = {
        "post-norm": config.norm == "post",
        "sinusoidal positions": config.positions == "sinusoidal",
        "d_k = d_v = d_model / heads": config.d_k == config.d_v == config.d_model / config.heads,
    }
    if unmet := [need for need, is_met in needs.items() if not is_met]:
        raise NmtError(
            f"Marian's format needs {' and '.join(unmet)}, which this model does not have.\n"
            "The recipes base and big fit it. For other models, try --to ctranslate2."
        )
    weights = _their_weights(model.weights, config)
    (folder / WEIGHT_FILES[0]).write_bytes(safetensors.torch.save(weights, {"format": "pt"}))
    for file in MARIAN_FILES[:2]:
        (folder / file).write_bytes(vocabulary.files.get(file) or vocabulary.files[VOCABULARY_FILE])
    ids = {"pad_token_id": PAD, "eos_token_id": EOS, "decoder_start_token_id": BOS}
    ids |= {"bos_token_id": BOS, "forced_eos_token_id": EOS}
    is_power = model.decode.length_penalty == "power"
    files = {
        "vocab.json": {name: index for index, name in enumerate(vocabulary.names)},
        "config.json": _their_config(config, len(vocabulary)) | ids,
        "generation_config.json": {
            **ids,
            "suppress_tokens": vocabulary.banned,
            "max_length": MAX_POSITIONS,
            "num_beams": model.decode.beam_size,
            **(
                {"length_penalty": float(model.decode.alpha)}
                if is_power and model.decode.beam_size > 1
                else {}
            ),
        },
        "tokenizer_config.json": {
            "tokenizer_class": "MarianTokenizer",
            "source_lang": model.languages.source,
            "target_lang": model.languages.target,
            "model_max_length": MAX_POSITIONS,
        },
    }
    for file, content in files.items():
        (folder / file).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def _their_config(config: ModelConfig, vocab_size: int) -> dict[str, Any]:
    return {
        "model_type": "marian",
        "architectures": ["MarianMTModel"],
        "vocab_size": vocab_size,
        "d_model": config.d_model,
        "encoder_layers": config.encoder_layers,
        "decoder_layers": config.decoder_layers,
        **dict.fromkeys(("encoder_attention_heads", "decoder_attention_heads"), config.heads),
        **dict.fromkeys(("encoder_ffn_dim", "decoder_ffn_dim"), config.d_ff),
        "activation_function": config.activation,
        "dropout": float(config.dropout),
        "max_position_embeddings": MAX_POSITIONS,
        "scale_embedding": True,
    }


def _their_weights(ours: dict[str, Tensor], config: ModelConfig) -> dict[str, Tensor]:
    order, table = _evens_then_odds(config.d_model), ours["embedding.weight"]
    bias = ours.get("embedding.output_bias", torch.zeros(len(table)))
    theirs = {f"{_TABLES[0]}.weight": table[:, order], "final_logits_bias": bias[None]}
    for name, parts, axis in _parts(config):
        weight = ours[f"{name}.weight"]
        both = _permuted(weight, ours.get(f"{name}.bias", torch.zeros(len(weight))), axis, order)
        for kind, joined in zip(("weight", "bias"), both, strict=True):
            for part, tensor in zip(parts, joined.chunk(len(parts)), strict=True):
                theirs[f"{part}.{kind}"] = tensor
    return {
        name: tensor.clone(memory_format=torch.contiguous_format) for name, tensor in theirs.items()
    }
