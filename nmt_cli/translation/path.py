"""The one path from a segment to its translation."""

from collections.abc import Sequence

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.decoding.engine import Engine, SearchSettings
from nmt_cli.decoding.forced import ForcedPass
from nmt_cli.text.languages import standard_code
from nmt_cli.text.segment import Segment
from nmt_cli.translation.attribution import Attribution
from nmt_cli.translation.casing import Recaser, is_in_capitals
from nmt_cli.translation.glossary import Glossary
from nmt_cli.translation.joining import choose_outputs, join, join_verbatim
from nmt_cli.translation.placeholders import protect, spans_in_order
from nmt_cli.translation.placing import place_tokens
from nmt_cli.translation.records import Sentence, TranslatedSegment
from nmt_cli.translation.searching import Searcher
from nmt_cli.translation.spelling import Respeller
from nmt_cli.translation.splitting import SentenceSplitter
from nmt_cli.translation.terms import enforce_terms


class Stages:
    def __init__(self, models: Sequence[Model], engine: Engine, forced: ForcedPass) -> None:
        model = models[0]
        source_language, self._target_language = map(standard_code, model.languages)
        self._respeller = Respeller(model.vocabulary)
        self._recaser = Recaser(model.vocabulary, source_language)
        self._splitter = SentenceSplitter(model, self._recaser)
        knows_tokens = all(each.limits.copies_placeholders for each in models)
        self._searcher = Searcher(engine, model.vocabulary, knows_tokens)
        self._attribution = Attribution(forced, model.vocabulary)

    def translate(
        self,
        segments: Sequence[Segment],
        settings: SearchSettings,
        *,
        glossary: Glossary | None = None,
        raw: bool = False,
        first_number: int = 0,
    ) -> list[list[TranslatedSegment]]:
        """Returns each segment's `settings.n_best` translations. `raw` leaves only the search."""
        split = self._splitter.keep_whole if raw else self._splitter.split
        splits = [split(segment, number) for number, segment in enumerate(segments, first_number)]
        sentences = [sentence for each in splits for sentence in each.sentences]

        if not raw:
            for sentence in sentences:
                protect(sentence, self._respeller)
                self._recase(sentence, glossary)

        self._searcher.search(sentences, settings)

        if not raw:
            failed = [sentence for sentence in sentences if not self._check(sentence, settings)]
            self._repair(failed, settings)
            enforce_terms(sentences, self._attribution)

        return [
            [
                join_verbatim(each, outputs) if raw else join(each, outputs, self._target_language)
                for outputs in choose_outputs(each.sentences, settings)
            ]
            for each in splits
        ]

    def _recase(self, sentence: Sentence, glossary: Glossary | None) -> None:
        """Also finds the glossary's terms, since they depend on the case as it was written."""
        written = sentence.text
        sentence.text, sentence.in_capitals = self._recaser(written), is_in_capitals(written)
        if glossary:
            has_same_offsets = len(written) == len(sentence.text)
            searched = written if has_same_offsets else sentence.text
            sentence.terms = glossary.find(searched, sentence.in_capitals)

    def _check(self, sentence: Sentence, settings: SearchSettings) -> bool:
        """Keeps the outputs that carry the spans rightly, if there are enough of them."""
        if not sentence.tokens:
            return True
        sound = [each for each in sentence.outputs if spans_in_order(each.text, sentence.tokens)]
        if len(sound) < settings.n_best:
            return False
        sentence.outputs = sound[: settings.n_best]
        return True

    def _repair(self, sentences: Sequence[Sentence], settings: SearchSettings) -> None:
        """Translates the sentences without their spans, which attention then puts in place."""
        if self._searcher.knows_tokens:
            self._searcher.search_without_tokens(sentences, settings)
        place_tokens(sentences, self._attribution)
