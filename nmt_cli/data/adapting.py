"""Adds to a vocabulary what a corpus needs: characters, tags and placeholder tokens."""

import random
from collections.abc import Iterable, Sequence

from nmt_cli.callbacks import Reporter
from nmt_cli.data.cleaning import TrainingPair
from nmt_cli.data.span_examples import with_tokens_for_own_spans
from nmt_cli.vocabulary.directions import Direction
from nmt_cli.vocabulary.imported import TOKEN_PIECES, ImportedVocabulary
from nmt_cli.vocabulary.interface import Vocabulary
from nmt_cli.vocabulary.joint import JointVocabulary

_LEAST_PAIRS_WITH_SPANS = 100  # From fewer, a model would not learn to copy the new tokens.
_CHARACTERS_SHOWN = 30


def adapt_vocabulary(
    vocabulary: Vocabulary,
    pairs: Iterable[TrainingPair],
    directions: Sequence[Direction],
    reporter: Reporter,
) -> Vocabulary:
    tags = [name for name in prompt_pieces(directions) if name not in vocabulary.ids]
    if tags:
        reporter.note(f"New tags for languages that the model lacks: {' '.join(tags)}")
    if isinstance(vocabulary, JointVocabulary):
        return vocabulary.with_tags(tags)  # It spells any character in bytes, and has the tokens.
    assert isinstance(vocabulary, ImportedVocabulary)
    source_alphabet, target_alphabet, pairs_with_spans = _survey(pairs)
    missing = vocabulary.missing_characters(source_alphabet, as_target=False)
    missing |= vocabulary.missing_characters(target_alphabet, as_target=True)
    characters = sorted(missing)
    if characters and vocabulary.takes_new_characters:
        reporter.note(f"New pieces for characters that the model lacks: {_shown(characters)}")
    elif characters:
        reporter.warn(
            "The vocabulary lacks these characters of the corpus, so a model cannot learn to read "
            f"or write them: {_shown(characters)}\n"
            "To keep them, train SentencePiece with character_coverage=1 or byte_fallback=true."
        )
        characters = []
    tokens = []
    needs_tokens = pairs_with_spans >= _LEAST_PAIRS_WITH_SPANS and not vocabulary.placeholder_tokens
    if needs_tokens and vocabulary.can_hold_placeholder_tokens():
        tokens = TOKEN_PIECES
        reporter.note("The corpus has markup or placeholders, which the model will learn to copy.")
    if not characters and not tags and not tokens:
        return vocabulary
    return vocabulary.with_pieces([*characters, *tokens], tags)


def prompt_pieces(directions: Sequence[Direction]) -> list[str]:
    """Lists each piece of the prompts once, in their order."""
    prompts = [direction.prompt for direction in directions]
    return list(
        dict.fromkeys(name for each in prompts for name in each.before_source + each.forced)
    )


def _shown(characters: Sequence[str]) -> str:
    more = " ..." if len(characters) > _CHARACTERS_SHOWN else ""
    return " ".join(filter(str.isprintable, characters[:_CHARACTERS_SHOWN])) + more


def _survey(pairs: Iterable[TrainingPair]) -> tuple[set[str], set[str], int]:
    """Returns each side's characters, and counts pairs with spans until there are enough."""
    source_alphabet: set[str] = set()
    target_alphabet: set[str] = set()
    pairs_with_spans, rng = 0, random.Random(0)
    for _, _, source, target in pairs:
        source_alphabet.update(source)
        target_alphabet.update(target)
        is_counting = pairs_with_spans < _LEAST_PAIRS_WITH_SPANS
        if is_counting and with_tokens_for_own_spans(source, target, rng):
            pairs_with_spans += 1
    return source_alphabet, target_alphabet, pairs_with_spans
