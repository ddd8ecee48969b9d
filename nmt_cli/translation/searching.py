"""The search stage: from the text of sentences to the text of their hypotheses."""

from collections.abc import Sequence
from dataclasses import replace

from nmt_cli.decoding.engine import Engine, SearchSettings
from nmt_cli.decoding.search import Hypothesis, length_limit
from nmt_cli.text.placeholder_tokens import (
    normalize_around_tokens,
    spaces_last,
    spaces_outside,
    without_tokens,
)
from nmt_cli.translation.placeholders import without_invented_spans
from nmt_cli.translation.records import Output, Sentence
from nmt_cli.translation.repetition import without_loops
from nmt_cli.vocabulary.interface import Vocabulary

_AT_LIMIT = "the translation reached the length limit, and may be cut short"
_LOOPED = "the model repeated itself, and the repeats were removed"


class Searcher:
    """Sets the `outputs` of sentences. `knows_tokens` says if the model was taught the tokens."""

    def __init__(self, engine: Engine, vocabulary: Vocabulary, knows_tokens: bool) -> None:
        self._engine, self._vocabulary, self.knows_tokens = engine, vocabulary, knows_tokens

    def search(self, sentences: Sequence[Sentence], settings: SearchSettings) -> None:
        if not self.knows_tokens:
            self.search_without_tokens(sentences, settings)
            return
        self.search_without_tokens([each for each in sentences if not each.tokens], settings)
        # The whole beam is kept, because its best hypothesis may have lost a token.
        count = settings.n_best if settings.sampling else settings.config.beam_size
        with_tokens = [each for each in sentences if each.tokens]
        texts = [spaces_last(each.text) for each in with_tokens]
        self._search(
            with_tokens, texts, replace(settings, n_best=count, allow_placeholder_tokens=True)
        )

    def search_without_tokens(
        self, sentences: Sequence[Sentence], settings: SearchSettings
    ) -> None:
        self._search(sentences, [without_tokens(each.text) for each in sentences], settings)

    def _search(
        self, sentences: Sequence[Sentence], texts: list[str], settings: SearchSettings
    ) -> None:
        if not sentences:
            return
        inputs = [
            sentence.model_input(pieces if sentence.pieces is None else sentence.pieces)
            for sentence, pieces in zip(
                sentences, self._vocabulary.encode_as_is(texts), strict=True
            )
        ]
        found = self._engine.search(inputs, settings, [sentence.key for sentence in sentences])
        for sentence, source, hypotheses in zip(sentences, inputs, found, strict=True):
            sentence.outputs = [
                self._output(sentence, source, each, settings) for each in hypotheses
            ]

    def _output(
        self,
        sentence: Sentence,
        source: list[int],
        hypothesis: Hypothesis,
        settings: SearchSettings,
    ) -> Output:
        pieces, warnings = hypothesis.pieces, []
        if len(pieces) == length_limit(len(source), settings.config):
            warnings.append(_AT_LIMIT)
        is_raw = sentence.pieces is not None
        if not is_raw:
            pieces = without_loops(pieces, source, self._vocabulary)
        if len(pieces) < len(hypothesis.pieces):
            warnings.append(_LOOPED)
        if sentence.tokens:
            text = spaces_outside(self._vocabulary.decode_as_is(pieces))
            text = without_invented_spans(normalize_around_tokens(text))
        else:
            text = self._vocabulary.decode(pieces)
        return Output(text, hypothesis.score, warnings)
