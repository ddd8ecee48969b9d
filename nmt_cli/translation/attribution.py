"""Which part of a sentence each word of its translation stands for, by the forced pass."""

from collections.abc import Sequence

import numpy as np
import regex

from nmt_cli.config import MAX_POSITIONS
from nmt_cli.decoding.forced import ForcedPass, PiecePair
from nmt_cli.text.lines import WORD_CHARACTER
from nmt_cli.text.numbers import NUMBER
from nmt_cli.text.placeholder_tokens import TOKEN, without_tokens
from nmt_cli.text.words import WORD
from nmt_cli.translation.records import Sentence
from nmt_cli.vocabulary.interface import Vocabulary
from nmt_cli.vocabulary.membership import membership

_LITERAL_OR_WORD = rf"(?:\L<literals>|\p{{Sc}}?{NUMBER})(?:-?{WORD_CHARACTER})*|{WORD.pattern}"


def translated_words(sentence: Sentence, translation: str) -> list[regex.Match[str]]:
    """Finds the words of a translation. A literal is one word, so that nothing is put into it."""
    if not sentence.literals:
        return list(WORD.finditer(translation))
    texts = [literal.text for literal in sentence.literals]
    return list(regex.finditer(_LITERAL_OR_WORD, translation, literals=texts))


class Attribution:
    """The texts may hold placeholder tokens, and offsets count them. The model sees none."""

    def __init__(self, forced: ForcedPass, vocabulary: Vocabulary) -> None:
        self.forced, self._vocabulary = forced, vocabulary

    def encode(self, sentence: Sentence, source: str, translation: str) -> PiecePair:
        [source_pieces] = self._vocabulary.encode([without_tokens(source)])
        [target_pieces] = self._vocabulary.encode([without_tokens(translation)], as_target=True)
        return sentence.model_input(source_pieces), target_pieces[: MAX_POSITIONS - 1]

    def membership(self, pieces: list[int], text: str, ends: Sequence[int]) -> np.ndarray:
        """Returns [pieces, parts], with 1 where a piece lies in the part that has that end."""
        plain_ends = [len(without_tokens(text[:end])) for end in ends] or [0]
        found = membership(pieces, without_tokens(text), plain_ends, self._vocabulary)
        return found[:, : len(ends)]

    def between_words(self, cases: Sequence[tuple[Sentence, str]]) -> list[np.ndarray]:
        """Returns [words of the translation, words of the sentence], with zeros for tokens."""
        pairs = [self.encode(sentence, sentence.text, text) for sentence, text in cases]
        matrices = []
        for (sentence, text), pair, by_piece in zip(
            cases, pairs, self.forced.alignments(pairs), strict=True
        ):
            skipped = len(sentence.prefix)
            source_words = list(WORD.finditer(sentence.text))
            sources = self._membership_in_words(pair[0][skipped:], sentence.text, source_words)
            targets = self._membership_in_words(pair[1], text, translated_words(sentence, text))
            pieces_in_word = np.maximum(targets.sum(0), 1)
            matrices.append(targets.T @ by_piece[:, skipped:] @ sources / pieces_in_word[:, None])
        return matrices

    def _membership_in_words(
        self, pieces: list[int], text: str, words: list[regex.Match[str]]
    ) -> np.ndarray:
        real = [index for index, word in enumerate(words) if not TOKEN.match(word[0])]
        found = np.zeros((len(pieces), len(words)), np.float32)
        found[:, real] = self.membership(pieces, text, [words[index].end() for index in real])
        return found

    def attention_by_word(
        self,
        sentence: Sentence,
        pair: PiecePair,
        attention: np.ndarray,
        part_ends: Sequence[int],
        words: np.ndarray,
    ) -> np.ndarray:
        """Returns [words of the translation, parts of the sentence], from that between pieces.

        `words` is the membership of the translation's pieces in its words.
        """
        skipped = len(sentence.prefix)
        parts = self.membership(pair[0][skipped:], sentence.text, part_ends)
        pieces_in_word = np.maximum(words.sum(0), 1)
        return words.T @ attention[:, skipped:] @ parts / pieces_in_word[:, None]
