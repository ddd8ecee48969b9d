"""Names every row of a published model's embeddings, from its tokenizer's files."""

from collections.abc import Sequence
from typing import Any

from nmt_cli.convert.published import PublishedModel
from nmt_cli.storage import reading
from nmt_cli.vocabulary.interface import load_sentencepiece

# Where one version of Transformers or another keeps the tokens that SentencePiece lacks.
ADDED_TOKEN_FILES = (
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "tokenizer.json",
)


class Segmenter:
    """A published model's SentencePiece file."""

    def __init__(self, published: PublishedModel, file: str) -> None:
        self.serialized = published.tokenizer_file(file)
        with reading(published.folder / file, RuntimeError):
            self.processor = load_sentencepiece(self.serialized)
        self.names: list[str] = self.processor.id_to_piece(list(range(len(self.processor))))

    def names_of_no_text(self) -> set[str]:
        """Its control pieces, and the bytes that would break a line."""
        controls = {name for n, name in enumerate(self.names) if self.processor.is_control(n)}
        return controls | {f"<0x{byte:02X}>" for byte in (*range(0x20), 0x7F)}


def name_rows(published: PublishedModel, pieces: Sequence[str], rows: int) -> list[str]:
    """`pieces` come first. The added tokens follow them, and then rows that were never used."""
    added = _numbered_tokens(published)
    added = {row: name for row, name in added.items() if row >= len(pieces)}
    if not added:  # older files give no ids, but list the tokens in the order of theirs
        known = set(pieces)
        listed = [name for name in _listed_tokens(published) if name not in known]
        added = dict(enumerate(listed, len(pieces)))
    published.require({"a row of embeddings for each piece of the tokenizer": rows >= len(pieces)})
    return [*pieces, *(added.get(row, f"<unused_row_{row}>") for row in range(len(pieces), rows))]


def _numbered_tokens(published: PublishedModel) -> dict[int, str]:
    numbered = published.json("tokenizer_config.json").get("added_tokens_decoder", {})
    added = {int(row): _content(token) for row, token in numbered.items()}
    added |= {row: name for name, row in published.json("added_tokens.json").items()}
    for token in published.json("tokenizer.json").get("added_tokens", []):
        added[token["id"]] = _content(token)
    return added


def _listed_tokens(published: PublishedModel) -> list[str]:
    for file in ("special_tokens_map.json", "tokenizer_config.json"):
        settings = published.json(file)
        if tokens := settings.get("additional_special_tokens") or settings.get(
            "extra_special_tokens"
        ):
            return [_content(token) for token in tokens]
    return []


def _content(token: Any) -> str:
    return token if isinstance(token, str) else token["content"]
