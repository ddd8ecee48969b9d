"""What imported vocabularies share: SentencePiece cuts the text, and a list of names can grow.

SentencePiece hands back a run of characters that it lacks as one piece. So a character whose name
is added to the list needs no change to the published segmenter.
"""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar

from nmt_cli.text.placeholder_tokens import TAG_TOKENS, TOKENS
from nmt_cli.vocabulary.interface import WORD_START, Vocabulary

# Published segmenters delete control characters, so Unicode's noncharacters name the tokens.
TOKEN_PIECES = [chr(0xFDD0 + number) for number in range(len(TOKENS))]
_TOKENS_TO_PIECES = str.maketrans(TOKENS, "".join(TOKEN_PIECES))
_PIECES_TO_TOKENS = str.maketrans("".join(TOKEN_PIECES), TOKENS)


class ImportedVocabulary(Vocabulary):
    takes_new_characters: ClassVar[bool] = True  # that a corpus has and it lacks

    @abstractmethod
    def segment(self, text: str, as_target: bool = False) -> list[str]:
        """Returns the names of the pieces, with any tags that the text spells out."""

    @abstractmethod
    def with_pieces(self, texts: Sequence[str], tags: Sequence[str]) -> "ImportedVocabulary":
        """Returns the vocabulary with these pieces after its own, which keep their ids."""

    @abstractmethod
    def _joined(self, ids: Sequence[int]) -> str:
        """Returns the text of those pieces that have one."""

    def missing_characters(self, alphabet: Iterable[str], as_target: bool) -> set[str]:
        """Finds what would become the unknown piece, once SentencePiece has normalised it."""
        names = {name for each in alphabet for name in self.segment(each, as_target)}
        characters = {character for name in names - self.ids.keys() for character in name}
        return characters - self.ids.keys() - set(TOKEN_PIECES)

    def can_hold_placeholder_tokens(self) -> bool:
        """A segmenter that spells unknown characters in bytes would never hand them back."""
        piece = TOKEN_PIECES[0]
        return all(piece in self.segment(piece, as_target) for as_target in (False, True))

    def encode_as_is(self, texts: Sequence[str], as_target: bool = False) -> list[list[int]]:
        sentences = []
        for text in texts:
            if self.placeholder_tokens:
                names = self.segment(text.translate(_TOKENS_TO_PIECES), as_target)
                if text and text[0] in TAG_TOKENS:  # The first word's ▁ follows the token.
                    del names[0]
            else:
                names = self.segment(text, as_target)
            sentences.append([piece for name in names for piece in self._ids_in_text(name)])
        return sentences

    def decode_as_is(self, ids: Sequence[int]) -> str:
        # SentencePiece leaves the ▁ of a piece that only the list knows.
        text = self._joined(ids).replace(WORD_START, " ")
        return text.translate(_PIECES_TO_TOKENS) if self.placeholder_tokens else text

    def _find_placeholder_tokens(self) -> None:
        if all(name in self.ids for name in TOKEN_PIECES):
            self.placeholder_tokens = [self.ids[name] for name in TOKEN_PIECES]
            self.banned = sorted({*self.banned, *self.placeholder_tokens})

    def _ids_in_text(self, name: str) -> list[int]:
        special = self.special
        if name in self.ids:
            # A text that spells out a special piece must not end or pad its sentence.
            is_structural = self.ids[name] in (special.pad, special.start, special.end)
            return [special.unknown if is_structural else self.ids[name]]
        pieces = [self.ids.get(character, special.unknown) for character in name]
        if special.unknown in pieces and not set(pieces) & set(self.placeholder_tokens):
            return [special.unknown]  # The published model knows such a run as one piece.
        return pieces
