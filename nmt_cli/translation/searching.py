"""The search stage: from the text of sentences to the text of their hypotheses."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nmt_cli.decoding.engine import Engine, SearchSettings
from nmt_cli.decoding.forced import ForcedPass
from nmt_cli.decoding.jobs import Key
from nmt_cli.decoding.search import Hypothesis, full_length, length_limit, length_penalty
from nmt_cli.text.placeholder_tokens import (
    TOKEN,
    TOKENS,
    normalize_around_tokens,
    spaces_last,
    spaces_outside,
)
from nmt_cli.translation.consensus import by_consensus
from nmt_cli.translation.placeholders import without_invented_spans
from nmt_cli.translation.records import Output, Sentence, StandIn
from nmt_cli.translation.repetition import without_loops
from nmt_cli.translation.stand_ins import read_stand_ins, with_stand_ins
from nmt_cli.vocabulary.interface import Vocabulary

_AT_LIMIT = "the translation reached the length limit, and may be cut short"
_LOOPED = "the model repeated itself, and the repeats were removed"
_SAMPLES_AT_ONCE = 8192  # for --mbr, so that memory does not grow with the input


class Searcher:
    def __init__(self, engine: Engine, forced: ForcedPass, vocabulary: Vocabulary) -> None:
        self._engine, self._forced, self._vocabulary = engine, forced, vocabulary

    def search(
        self, sentences: Sequence[Sentence], settings: SearchSettings, whole_beam: bool = False
    ) -> None:
        """Sets the `outputs` of each sentence.

        One with placeholder tokens always gets the whole beam, whose best often loses a token.
        """
        if settings.mbr:
            self._search_by_consensus(sentences, settings)
            return
        wide = settings
        if not settings.sampling:
            wide = replace(settings, n_best=settings.config.beam_size)
        self._search_apart(sentences, wide if whole_beam else settings, wide)

    def _search_apart(
        self, sentences: Sequence[Sentence], plain: SearchSettings, for_tokens: SearchSettings
    ) -> None:
        """Only a sentence that has placeholder tokens may get them in its translation."""
        with_tokens, others = [], []
        for sentence in sentences:
            if any(TOKEN.match(stand_in.shown) for stand_in in sentence.stand_ins):
                with_tokens.append(sentence)
            else:
                others.append(sentence)
        if others:
            self._search(others, plain)
        if with_tokens:
            self._search(with_tokens, replace(for_tokens, allow_placeholder_tokens=True))

    def _search_by_consensus(self, sentences: Sequence[Sentence], settings: SearchSettings) -> None:
        """The ranked samples serve as a beam: the check takes the first that has lost nothing."""
        drawing, size = replace(settings, n_best=settings.mbr), _SAMPLES_AT_ONCE // settings.mbr
        for start in range(0, len(sentences), size):
            part = sentences[start : start + size]
            self._search_apart(part, drawing, drawing)
            for sentence in part:
                sentence.outputs = by_consensus(sentence.outputs)
                if not sentence.stand_ins and not sentence.literals:
                    del sentence.outputs[1:]

    def _search(self, sentences: Sequence[Sentence], settings: SearchSettings) -> None:
        sources = [sentence.model_input(self._pieces(sentence, settings)) for sentence in sentences]
        keys: list[Key] = [sentence.key for sentence in sentences]
        if settings.mbr:  # A sentence then has the same translation wherever it stands.
            keys = [tuple(source) for source in sources]
        found = self._engine.search(sources, settings, keys)
        for sentence, source, hypotheses in zip(sentences, sources, found, strict=True):
            sentence.outputs = [
                self._output(sentence, source, each, settings) for each in hypotheses
            ]
            sentence.has_whole_beam = settings.n_best >= settings.config.beam_size
            if sentence.stand_ins:
                orders = self._orders_of_stand_ins(sentence, source, hypotheses)
                for output, stand_ins in zip(sentence.outputs, orders, strict=True):
                    read_stand_ins(output, stand_ins)

    def _pieces(self, sentence: Sentence, settings: SearchSettings) -> list[int]:
        if sentence.pieces is not None:
            return sentence.pieces
        text = with_stand_ins(sentence)
        if settings.allow_placeholder_tokens:
            text = spaces_last(text)
        [pieces] = self._vocabulary.encode_as_is([text])
        return pieces

    def _output(
        self, sentence: Sentence, source: list[int], found: Hypothesis, settings: SearchSettings
    ) -> Output:
        pieces, warnings = found.pieces, []
        if len(pieces) == length_limit(len(source), settings.config):
            warnings.append(_AT_LIMIT)
        is_raw = sentence.pieces is not None
        if not is_raw:
            pieces = without_loops(pieces, source, self._vocabulary)
        if len(pieces) < len(found.pieces):
            warnings.append(_LOOPED)
        if sentence.stand_ins:
            text = normalize_around_tokens(spaces_outside(self._vocabulary.decode_as_is(pieces)))
        else:
            text = self._vocabulary.decode(pieces)
        if sentence.tokens:
            text = without_invented_spans(text)
        length = len(found.pieces) + 1
        counted = min(length, full_length(len(source), settings.config))
        log_prob = found.score * float(length_penalty(counted, settings.config))
        return Output(text, found.score, warnings, math.exp(min(log_prob / length, 0)))

    def _orders_of_stand_ins(
        self, sentence: Sentence, source: list[int], hypotheses: Sequence[Hypothesis]
    ) -> list[list[StandIn]]:
        """Where stand-ins share a token, attention tells which one each hypothesis wrote first."""
        shown = [stand_in for stand_in in sentence.stand_ins if TOKEN.match(stand_in.shown)]
        if len({stand_in.shown for stand_in in shown}) == len(shown):
            return [sentence.stand_ins] * len(hypotheses)
        piece_of = dict(zip(TOKENS, self._vocabulary.placeholder_tokens, strict=True))
        places = np.flatnonzero(np.isin(source, self._vocabulary.placeholder_tokens))
        alignments = self._forced.alignments([(source, each.pieces) for each in hypotheses])
        orders = []
        for hypothesis, attention in zip(hypotheses, alignments, strict=True):
            unused = dict(zip(places.tolist(), shown, strict=False))
            order = []
            for piece, weights in zip(hypothesis.pieces, attention, strict=True):
                rivals = [place for place, each in unused.items() if piece_of[each.shown] == piece]
                if rivals:
                    order.append(unused.pop(rivals[weights[rivals].argmax()]))
            orders.append(order)
        return orders
