"""The one path from a segment to its translation."""

import copy
from collections.abc import Sequence
from functools import partial

import regex

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.decoding.engine import Engine, SearchSettings
from nmt_cli.decoding.forced import ForcedPass
from nmt_cli.text.languages import Languages, standard_code
from nmt_cli.text.segment import Segment
from nmt_cli.translation.attribution import Attribution
from nmt_cli.translation.casing import Recaser, is_in_capitals
from nmt_cli.translation.checking import check
from nmt_cli.translation.glossary import Glossary
from nmt_cli.translation.joining import choose_outputs, join, join_verbatim
from nmt_cli.translation.literals import Literals
from nmt_cli.translation.memory import Memory
from nmt_cli.translation.placeholders import protect
from nmt_cli.translation.placing import place_missing
from nmt_cli.translation.records import Sentence, TranslatedSegment
from nmt_cli.translation.repairing import Repairer
from nmt_cli.translation.review import review
from nmt_cli.translation.scheduling import Schedule, all_at_once
from nmt_cli.translation.searching import Searcher
from nmt_cli.translation.spelling import Respeller
from nmt_cli.translation.splitting import SentenceSplitter
from nmt_cli.translation.terms import enforce_terms
from nmt_cli.translation.user_patterns import with_protected


class Stages:
    def __init__(self, models: Sequence[Model], engine: Engine, forced: ForcedPass) -> None:
        model = models[0]
        self._languages = Languages(*map(standard_code, model.languages))
        self._respeller = Respeller(model.vocabulary)
        self._recaser = Recaser(model.vocabulary, self._languages.source)
        self._splitter = SentenceSplitter(model, self._recaser)
        knows_tokens = all(each.limits.copies_placeholders for each in models)
        self._searcher = Searcher(engine, forced, model.vocabulary)
        self._literals = Literals(model.vocabulary, self._languages)
        self._repairer = Repairer(self._searcher, self._literals, knows_tokens)
        self._attribution = Attribution(forced, model.vocabulary)
        self._schedule: Schedule = all_at_once

    def scheduled_by(self, schedule: Schedule) -> "Stages":
        other = copy.copy(self)
        other._schedule = schedule
        return other

    def translate(
        self,
        segments: Sequence[Segment],
        settings: SearchSettings,
        *,
        memory: Memory | None = None,
        glossary: Glossary | None = None,
        patterns: Sequence[regex.Pattern[str]] = (),
        raw: bool = False,
        first_number: int = 0,
    ) -> list[list[TranslatedSegment]]:
        """Returns each segment's `settings.n_best` translations. `raw` leaves only the search."""
        approved = [memory.translate(segment) if memory else None for segment in segments]
        # An empty segment holds the place of an approved one, since samples depend on numbers.
        segments = [
            Segment("") if found else with_protected(segment, patterns)
            for segment, found in zip(segments, approved, strict=True)
        ]
        split = self._splitter.keep_whole if raw else self._splitter.split
        splits = [split(segment, number) for number, segment in enumerate(segments, first_number)]
        sentences = [sentence for each in splits for sentence in each.sentences]

        # The stages between split and join are below. A server may run them for many requests.
        work = partial(self._translate_sentences, settings=settings, glossary=glossary, raw=raw)
        kind = (self._searcher, settings, id(glossary), raw)
        self._schedule(work, kind, sentences)

        results = []
        for each, found in zip(splits, approved, strict=True):
            ways = choose_outputs(each.sentences, settings)
            if found:
                results.append([found] * len(ways))
            elif raw:
                results.append([join_verbatim(each, outputs) for outputs in ways])
            else:
                results.append([join(each, outputs, self._languages.target) for outputs in ways])
        return results

    def _translate_sentences(
        self,
        sentences: Sequence[Sentence],
        settings: SearchSettings,
        glossary: Glossary | None,
        raw: bool,
    ) -> None:
        """Sets the `outputs` of each sentence."""
        source_language, target_language = self._languages
        if not raw:
            for sentence in sentences:
                protect(sentence, self._respeller)
                self._recase(sentence)
                self._find_what_must_survive(sentence, glossary)

        self._searcher.search(sentences, settings)

        if not raw:
            failed = [each for each in sentences if not check(each, self._literals, settings)]
            self._repairer.repair(failed, settings)
            place_missing(sentences, self._attribution)
            enforce_terms(sentences, self._attribution)
            for sentence in sentences:
                review(sentence, self._literals, source_language == target_language)

    def _recase(self, sentence: Sentence) -> None:
        written = sentence.written = sentence.text
        sentence.text, sentence.in_capitals = self._recaser(written), is_in_capitals(written)

    def _find_what_must_survive(self, sentence: Sentence, glossary: Glossary | None) -> None:
        """Terms and literals depend on the case as it was written, but their places must hold."""
        has_same_offsets = len(sentence.written) == len(sentence.text)
        searched = sentence.written if has_same_offsets else sentence.text
        if glossary:
            sentence.terms = glossary.find(searched, sentence.in_capitals)
        if sentence.tokens:
            self._repairer.choose_stand_ins(sentence)
        for literal in self._literals.find(searched):
            # The glossary decides what becomes of a term, even of one with digits.
            if not any(
                term.start < literal.end and literal.start < term.end for term in sentence.terms
            ):
                sentence.literals.append(literal)
