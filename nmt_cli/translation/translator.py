"""From lines of text to their translations, in order."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, repeat
from pathlib import Path
from typing import Unpack

import numpy as np
import torch

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import find_model
from nmt_cli.decoding.search import full_length, length_penalty
from nmt_cli.devices import choose_device
from nmt_cli.errors import NmtError, as_own_errors
from nmt_cli.storage import PathLike, one_or_several
from nmt_cli.text.languages import Languages, LanguagesLike
from nmt_cli.text.lines import check_encoding, checked_lines
from nmt_cli.text.segment import Segment
from nmt_cli.text.spans import read_plain_text
from nmt_cli.translation.alignment import Links, align
from nmt_cli.translation.core import TranslatorCore, memory_in
from nmt_cli.translation.icu_lines import translate_with_choices
from nmt_cli.translation.memory import Memory
from nmt_cli.translation.options import Options
from nmt_cli.translation.records import TranslatedSegment
from nmt_cli.translation.scheduling import Schedule
from nmt_cli.translation.setup import Setup
from nmt_cli.translation.summary import Summary


@dataclass(frozen=True)
class Translation:
    text: str
    score: float  # log-probability over the length penalty, summed over the line's sentences
    warning: str | None = None
    alignment: Links | None = None  # with `align`
    n_best: tuple["Translation", ...] | None = None  # with `n_best`; the first is this one
    confidence: float = 1.0  # from 0 to 1; unlike the score, it compares across lengths
    from_memory: bool | None = None  # with `memory`


@dataclass(frozen=True)
class Likelihood:
    log_prob: float
    pieces: int  # with the end token
    score: float  # as a translation's


class Translator:
    """A model, or an ensemble, ready to translate. `load` makes one, and threads may share it."""

    def __init__(
        self,
        models: Sequence[Model],
        device: torch.device,
        precision: str = "auto",
        cuda_graphs: bool = False,
        reporter: Reporter = SILENT,
        folders: Sequence[Path] = (),
    ) -> None:
        setup = Setup(folders, device, precision)
        self._core = TranslatorCore(models, setup, cuda_graphs, reporter)
        self.languages = self._core.languages

    @staticmethod
    @as_own_errors()
    def load(
        model: PathLike | Sequence[PathLike],
        *,
        languages: LanguagesLike | None = None,
        device: str = "auto",
        precision: str = "auto",
        cuda_graphs: bool = False,
        reporter: Reporter = SILENT,
    ) -> "Translator":
        """`model` is a model folder, a checkpoint or a run; several make an ensemble.

        `languages`, such as "en-fr", chooses among the directions of a model that has several.
        """
        direction = None if languages is None else Languages.parse(languages)
        folders = [find_model(Path(path), reporter) for path in one_or_several(model)]
        models = load_models(folders, reporter, direction)
        chosen_device = choose_device(device, reporter)
        return Translator(models, chosen_device, precision, cuda_graphs, reporter, folders)

    @property
    def directions(self) -> list[Languages]:
        """Every (source, target) pair that the model translates."""
        return list(self._core.directions)

    def translate(self, lines: Iterable[str], **options: Unpack[Options]) -> list[str]:
        """One translation for each line."""
        return [each.text for each in self.translate_in_detail(lines, **options)]

    def translate_in_detail(
        self, lines: Iterable[str], **options: Unpack[Options]
    ) -> list[Translation]:
        """As `translate`, with scores and warnings, and n-best lists and alignments if asked."""
        options = self._core.checked(options)
        lines = checked_lines(lines, options.get("lines_before", 0))
        run_stages, memory = partial(self._core.translate, options=options), memory_in(options)
        if options.get("raw"):
            found = run_stages([Segment(line) for line in lines])
        else:
            segments = [read_plain_text(line) for line in lines]
            found = translate_with_choices(segments, self.languages, memory, run_stages)
        links: Iterator[Links | None] = repeat(None)
        if options.get("align"):
            pairs = [(line, each) for line, best in zip(lines, found, strict=True) for each in best]
            links = iter(align(pairs, self._core.forced, self._core.vocabulary))
        results = []
        for translated in found:
            best = tuple(_as_translation(each, next(links), memory) for each in translated)
            results.append(replace(best[0], n_best=best) if "n_best" in options else best[0])
        return results

    @as_own_errors()
    def translate_file(
        self,
        source: PathLike,
        target: PathLike,
        *,
        format: str | None = None,
        columns: str | Sequence[str | int] | None = None,
        languages: LanguagesLike | None = None,
        encoding: str = "utf-8",
        reporter: Reporter = SILENT,
        **options: Unpack[Options],
    ) -> Summary:
        """Translates a document or a text file, as `nmt translate` does.

        A file that names its languages picks among the model's directions.
        """
        from nmt_cli.translation.any_file import FileJob

        job = FileJob(
            Path(source), Path(target), options, format, columns, check_encoding(encoding)
        )
        given = None if languages is None else Languages.parse(languages)
        direction = job.direction(self._core.directions, given, self.languages)
        if direction is None or direction == self.languages:
            return job.run(self, reporter)
        return job.run(towards(self, direction), reporter)

    def rescore(
        self, sources: Iterable[str], translations: Iterable[str]
    ) -> list[Likelihood | None]:
        """How likely each translation is, taken as with `raw`; None if it is too long."""
        texts = checked_lines(sources), checked_lines(translations)
        if len(texts[0]) != len(texts[1]):
            raise NmtError(
                f"There are {len(texts[0]):,} sources for {len(texts[1]):,} translations."
            )
        encode = self._core.vocabulary.encode
        pairs = list(zip(encode(texts[0]), encode(texts[1], as_target=True), strict=True))
        fits = [self._core.forced.framing.fits(*pair) for pair in pairs]
        pairs = list(compress(pairs, fits))
        source_lengths = [len(source) for source, _ in pairs]
        found = map(self._likelihood, self._core.forced.log_probs(pairs), source_lengths)
        return [next(found) if each else None for each in fits]

    def _likelihood(self, log_probs: np.ndarray, source_length: int) -> Likelihood:
        total, count = float(log_probs.sum()), len(log_probs)
        config = self._core.defaults
        penalty = length_penalty(min(count, full_length(source_length, config)), config)
        return Likelihood(total, count, float(total / penalty))


def core_of(translator: Translator) -> TranslatorCore:
    """This and the next two are functions, since a method would be a part of the public API."""
    return translator._core


def towards(translator: Translator, languages: Languages) -> Translator:
    return _with_core(translator, translator._core.towards(languages))


def scheduled_by(translator: Translator, schedule: Schedule) -> Translator:
    return _with_core(translator, translator._core.scheduled_by(schedule))


def _with_core(translator: Translator, core: TranslatorCore) -> Translator:
    other = copy.copy(translator)
    other._core, other.languages = core, core.languages
    return other


def _as_translation(
    translated: TranslatedSegment, links: Links | None, memory: Memory | None
) -> Translation:
    warning = "; ".join(translated.warnings) or None
    text, confidence = translated.target.text, translated.confidence
    from_memory = translated.is_from_memory if memory else None
    return Translation(
        text, translated.score, warning, links, confidence=confidence, from_memory=from_memory
    )


def load_models(
    paths: Sequence[Path], reporter: Reporter = SILENT, languages: Languages | None = None
) -> list[Model]:
    """Loads the models for one direction, and checks that they can form an ensemble."""
    models = [Model.load(find_model(path, reporter)).towards(languages) for path in paths]
    for path, model in zip(paths, models, strict=True):
        if model.languages != models[0].languages:
            raise NmtError(
                f"{paths[0]} translates {models[0].languages}, but {path} {model.languages}."
            )
        if model.direction != models[0].direction:
            raise NmtError(f"{paths[0]} and {path} need different prompts for {model.languages}.")
        if model.vocabulary.digest != models[0].vocabulary.digest:
            raise NmtError(
                f"{paths[0]} and {path} have different vocabularies, so they make no ensemble.\n"
                "Train them on the same prepared data, or prepare it with --vocab-from."
            )
    return models
