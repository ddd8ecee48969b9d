"""Which files in a folder nmt made. The folder's header lists them, and all else is the user's."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from nmt_cli.storage.formats import OWN_FILES, Format
from nmt_cli.storage.paths import scratch_name

# An export is in another program's format, so the list of its files stands in a file of its own.
EXPORT_FORMAT = Format("nmt export", 1, "nmt-export.json")
# While a folder's files are exchanged, this lists the old and the new ones.
EXCHANGE_FORMAT = Format("nmt exchange", 1, scratch_name("exchange"))
# A checkpoint has a model's header too. Its own comes later here, and is the one with the list.
HEADERS = {
    "data.json": "nmt data",
    "config.json": "nmt model",
    "training.json": "nmt checkpoint",
    "run.json": "nmt run",
    "synthetic.json": "nmt synthetic",
    "pipeline.json": "nmt pipeline",
    EXPORT_FORMAT.header: EXPORT_FORMAT.name,
    EXCHANGE_FORMAT.header: EXCHANGE_FORMAT.name,
}

_PIPELINE_PARTS = ("data", "run", "model")
_CHECKPOINT = r"checkpoints/(step-\d+|damaged-step-\d+(-\d+)?)"
# Patterns for what a folder gains after its header is written. One that names a folder stands for
# the files of ours in that folder.
_WRITTEN_LATER = {
    "run.json": [
        r"log\.jsonl",
        r"status\.json",
        r"tensorboard/events\.out\.tfevents\..*",
        _CHECKPOINT,
        # These make a checkpoint ours even if its headers are damaged.
        _CHECKPOINT + r"/(config|training)\.json",
        _CHECKPOINT + r"/((model|optimizer)\.safetensors|sentencepiece\.model)",
    ],
    "synthetic.json": [r"reverse-run"],
    "pipeline.json": [*_PIPELINE_PARTS, r"report\.html", r"result\.json"],
}
_HEADER_LIMIT = 10_000_000  # bytes; a user's data.json may be a corpus of any size


def record_own_files(draft: Path) -> None:
    """Lists all that a finished draft holds in its header."""
    if not _headers(draft):
        EXPORT_FORMAT.write(draft, {})
    header = draft / list(_headers(draft))[-1]
    fields = json.loads(header.read_bytes()) | {OWN_FILES: sorted(_names_in(draft))}
    header.write_text(json.dumps(fields, indent=2) + "\n", encoding="utf-8")


def own_paths(folder: Path) -> list[Path]:
    """The files and inner folders that nmt made. It is empty if the folder is not ours.

    A link that stands in the place of one of them is listed too, but it is never followed.
    """
    headers = _headers(folder)
    names = list(headers)
    lists = [fields[OWN_FILES] for fields in headers.values() if _has_list(fields)]
    for listed in lists or [_version_1_files(folder, headers)]:
        names += listed
    patterns = [re.escape(str(name)) for name in names]
    for header in headers:
        patterns += _WRITTEN_LATER.get(header, [])
    if "pipeline.json" in headers:
        patterns += _scored_translations(folder)
    return sorted({path for pattern in patterns for path in _matches(folder, pattern)})


def paths_written_later(folder: Path, draft: Path) -> list[Path]:
    """What stands in `folder` where one of the draft's kind will write in the course of time."""
    patterns = [each for header in _headers(draft) for each in _WRITTEN_LATER.get(header, [])]
    return [path for pattern in patterns for path in _matches(folder, pattern)]


def emptied_parts(folder: Path) -> list[Path]:
    """The inner folders of `nmt run` that are there only because they hold a user's files."""
    if "pipeline.json" not in _headers(folder):
        return []
    parts = [folder / name for name in (*_PIPELINE_PARTS, "synthetic/reverse-run")]
    return [part for part in parts if part.is_dir() and not _headers(part)]


def is_half_exchanged(folder: Path) -> bool:
    """Whether its old header is gone and its new one is yet to come, as after a kill."""
    return list(_headers(folder)) == [EXCHANGE_FORMAT.header]


def _headers(folder: Path) -> dict[str, dict[str, Any]]:
    """The fields of each header of ours, by its name. One that is cut short has no fields."""
    found: dict[str, dict[str, Any]] = {}
    for name, kind in HEADERS.items():
        if (folder / name).is_file():
            with (folder / name).open("rb") as file:
                content = file.read(_HEADER_LIMIT)
            fields = _fields(content)
            opening = f'{{\n  "format": "{kind}"'.encode()
            if fields.get("format") == kind or content.startswith(opening):
                found[name] = fields
    return found


def _fields(content: bytes) -> dict[str, Any]:
    with suppress(ValueError, TypeError, RecursionError):
        return dict(json.loads(content))
    return {}


def _has_list(fields: dict[str, Any]) -> bool:
    return isinstance(fields.get(OWN_FILES), list)


def _names_in(folder: Path) -> Iterator[str]:
    for entry in folder.iterdir():
        if entry.is_dir() and not _headers(entry):
            yield from (f"{entry.name}/{name}" for name in _names_in(entry))
        else:
            yield entry.name


def _matches(folder: Path, pattern: str) -> Iterator[Path]:
    """Looks only at a folder's entries, so that no header can point outside its folder."""
    first, _, rest = pattern.partition("/")
    for entry in folder.iterdir():
        if not re.fullmatch(first, entry.name):
            continue
        if entry.is_dir() and not entry.is_symlink():
            yield entry
            yield from _matches(entry, rest) if rest else own_paths(entry)
        elif entry.is_symlink() or not rest:
            yield entry


def _scored_translations(pipeline: Path) -> list[str]:
    """test.output.de is ours where the data has test.de, and test.output.txt is the user's."""
    data = pipeline / "data"
    sides = [side for split in ("valid", "test") for side in data.glob(f"{split}.*")]
    return [re.escape(f"{side.stem}.output{side.suffix}") for side in sides]


def _version_1_files(folder: Path, headers: dict[str, dict[str, Any]]) -> list[str]:
    """Headers of the first release list no files. What it wrote is fixed, so this never grows."""
    vocabulary = ["sentencepiece.model"]
    marian_vocabulary = ["source.spm", "target.spm", "vocab.json"]
    if not (folder / vocabulary[0]).exists():
        vocabulary = marian_vocabulary
    if "data.json" in headers:
        pairs = ["train.ids", "train.lengths", "train.lessons", "dropped.jsonl"]
        digests = headers["data.json"].get("digests")
        if isinstance(digests, dict):
            return [*pairs, *digests]
        held_out = [side.name for side in folder.glob("valid.*") if len(side.suffixes) == 1]
        return [*pairs, *vocabulary, *held_out]
    if "training.json" in headers:
        return ["config.json", "model.safetensors", "optimizer.safetensors", *vocabulary]
    if "config.json" in headers:
        return ["model.safetensors", *vocabulary]
    # Its exports have no header. Each has a setting that the other program's converter lacks.
    if (folder / "suppress_sequences.json").is_file() and (folder / "model.bin").is_file():
        settings = ["config.json", "shared_vocabulary.json", "suppress_sequences.json"]
        return ["model.bin", *settings, *vocabulary]
    if (folder / "source.spm").is_file() and (folder / "generation_config.json").is_file():
        generation = _fields((folder / "generation_config.json").read_bytes())
        if "suppress_tokens" in generation and "transformers_version" not in generation:
            settings = ["config.json", "generation_config.json", "tokenizer_config.json"]
            return ["model.safetensors", *settings, *marian_vocabulary]
    return []
