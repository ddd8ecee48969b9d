"""From lines of text to their translations, in order."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, repeat
from pathlib import Path
from typing import Any, Unpack, cast

import numpy as np
import torch

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import find_model
from nmt_cli.decoding.backends.choice import best_float, make_backend
from nmt_cli.decoding.backends.ensemble import Ensemble
from nmt_cli.decoding.engine import Engine
from nmt_cli.decoding.forced import ForcedPass
from nmt_cli.decoding.search import length_penalty
from nmt_cli.devices import DTYPES, check_precision, choose_device
from nmt_cli.errors import NmtError, as_own_errors
from nmt_cli.reporter import SILENT, Reporter
from nmt_cli.storage import PathLike, one_or_several
from nmt_cli.text.languages import Languages, LanguagesLike
from nmt_cli.text.lines import check_encoding, checked_lines
from nmt_cli.text.segment import Segment
from nmt_cli.text.spans import read_plain_text, with_guessed_placeholders, without_guesses
from nmt_cli.translation.alignment import Links, align
from nmt_cli.translation.glossary import Glossary
from nmt_cli.translation.icu_lines import translate_with_choices
from nmt_cli.translation.memory import Memory
from nmt_cli.translation.memory_files import read_memory
from nmt_cli.translation.options import Options, check_options
from nmt_cli.translation.path import Stages
from nmt_cli.translation.records import TranslatedSegment
from nmt_cli.translation.scheduling import Schedule
from nmt_cli.translation.search_settings import search_settings
from nmt_cli.translation.setup import Setup
from nmt_cli.translation.summary import Summary
from nmt_cli.translation.user_patterns import compile_patterns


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
        check_precision(precision, "int8")
        self._setup = Setup(folders, device, precision)
        model, self._vocabulary = models[0], models[0].vocabulary
        self._models, self._defaults = models, model.decode
        self.languages, prompt = model.languages, model.direction.prompt
        backends = [make_backend(m, device, precision, cuda_graphs, reporter) for m in models]
        backend = backends[0] if len(models) == 1 else Ensemble(backends)
        self._engine = Engine(backend, self._vocabulary, device, prompt)
        dtype = DTYPES[precision if precision in DTYPES else best_float(device, model.config)]
        self._forced = ForcedPass(models, device, dtype)
        self._stages = Stages(models, self._engine, self._forced)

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
        return list(self._models[0].record.directions)

    def _towards(self, languages: Languages) -> "Translator":
        """A translator for another direction, which shares this one's weights and threads."""
        other = copy.copy(self)
        other._models = [model.towards(languages) for model in self._models]
        direction = other._models[0].direction
        other.languages = direction.languages
        other._engine = self._engine.with_prompt(direction.prompt)
        other._forced = self._forced.with_prompt(direction.prompt)
        other._stages = Stages(other._models, other._engine, other._forced)
        return other

    def _scheduled_by(self, schedule: Schedule) -> "Translator":
        """The same translator, whose sentences wait for their turn."""
        other = copy.copy(self)
        other._stages = self._stages.scheduled_by(schedule)
        return other

    def translate(self, lines: Iterable[str], **options: Unpack[Options]) -> list[str]:
        """One translation for each line."""
        return [each.text for each in self.translate_in_detail(lines, **options)]

    def translate_in_detail(
        self, lines: Iterable[str], **options: Unpack[Options]
    ) -> list[Translation]:
        """As `translate`, with scores and warnings, and n-best lists and alignments if asked."""
        options = self._checked(options)
        lines = checked_lines(lines, options.get("lines_before", 0))
        run_stages, memory = partial(self._run_stages, options=options), _memory_in(options)
        if options.get("raw"):
            found = run_stages([Segment(line) for line in lines])
        else:
            segments = [read_plain_text(line) for line in lines]
            found = translate_with_choices(segments, self.languages, memory, run_stages)
        links: Iterator[Links | None] = repeat(None)
        if options.get("align"):
            pairs = [(line, each) for line, best in zip(lines, found, strict=True) for each in best]
            links = iter(align(pairs, self._forced, self._vocabulary))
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
        direction = job.direction(self._models[0].record.directions, given, self.languages)
        if direction is None or direction == self.languages:
            return job.run(self, reporter)
        return job.run(self._towards(direction), reporter)

    def rescore(
        self, sources: Iterable[str], translations: Iterable[str]
    ) -> list[Likelihood | None]:
        """How likely each translation is, taken as with `raw`; None if it is too long."""
        texts = checked_lines(sources), checked_lines(translations)
        if len(texts[0]) != len(texts[1]):
            raise NmtError(
                f"There are {len(texts[0]):,} sources for {len(texts[1]):,} translations."
            )
        encode = self._vocabulary.encode
        pairs = list(zip(encode(texts[0]), encode(texts[1], as_target=True), strict=True))
        fits = [self._forced.framing.fits(*pair) for pair in pairs]
        found = map(self._likelihood, self._forced.log_probs(list(compress(pairs, fits))))
        return [next(found) if each else None for each in fits]

    def _likelihood(self, log_probs: np.ndarray) -> Likelihood:
        total, count = float(log_probs.sum()), len(log_probs)
        return Likelihood(total, count, float(total / length_penalty(count, self._defaults)))

    def _translate_segments(
        self,
        segments: Sequence[Segment],
        *,
        guess_placeholders: bool = True,
        **options: Unpack[Options],
    ) -> list[TranslatedSegment]:
        """Translates what a parser made. Each span of a result points to its `source` span.

        Guessed placeholders, addresses and emoji are kept unchanged, and come back as text.
        """
        options = self._checked(options)
        if options.get("raw"):
            raise NmtError("--raw is the model alone, so it takes only --format text.")
        if not guess_placeholders:
            return [best[0] for best in self._run_stages(segments, options)]
        found = self._run_stages([with_guessed_placeholders(each) for each in segments], options)
        return [replace(best[0], target=without_guesses(best[0].target)) for best in found]

    def _checked(self, options: Mapping[str, Any]) -> Options:
        """Refuses wrong options before any text is read, and leaves out those that are None."""
        chosen = {name: value for name, value in options.items() if value is not None}
        check_options(chosen)
        search_settings(chosen, self._defaults)
        if memory := chosen.pop("memory", None):
            chosen["memory"] = read_memory(memory, self.languages)
        return cast(Options, chosen)

    def _run_stages(
        self, segments: Sequence[Segment], options: Options
    ) -> list[list[TranslatedSegment]]:
        search, terms = search_settings(options, self._defaults), options.get("glossary")
        return self._stages.translate(
            segments,
            search,
            memory=_memory_in(options),
            glossary=terms if isinstance(terms, Glossary | None) else Glossary(terms),
            patterns=compile_patterns(options.get("protect", ())),
            raw=bool(options.get("raw")),
            first_number=options.get("lines_before", 0),
        )


def _memory_in(options: Mapping[str, Any]) -> Memory | None:
    """Once options are checked, the corpora that they named have been read."""
    return options.get("memory")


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
