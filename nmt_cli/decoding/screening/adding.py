"""Gives a new model a screen, for the directions in which that changes less than int8 does."""

import math
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.record import read_record, read_vocabulary
from nmt_cli.checkpoint.screen import write_screen
from nmt_cli.config import ModelConfig
from nmt_cli.decoding.backends.choice import int8_backend
from nmt_cli.decoding.backends.int8 import Int8Backend
from nmt_cli.decoding.forced import ForcedPass
from nmt_cli.decoding.screening.checking import int8_error, screen_error
from nmt_cli.decoding.screening.fitting import fit_screen
from nmt_cli.decoding.screening.states import Step, random_sources, sample_steps
from nmt_cli.kernels import usable_kernels
from nmt_cli.kernels.translation.screen import Screen, ScreenedOutput
from nmt_cli.text.languages import Languages
from nmt_cli.vocabulary.directions import Directions, Prompt
from nmt_cli.vocabulary.framing import Framing

# Below this many weights, finding the best pieces costs as much as their logits.
_LEAST_OUTPUT_WEIGHTS = 8_000_000
_LEAST_OUTPUT_SHARE = 0.2  # of a step's arithmetic
_WIDTH_PER_RANK = 4
_MOST_DIRECTIONS = 6  # Each one takes time to check.
_FITTING_SENTENCES = 384  # of all directions together; they give about 5,000 states
_CHECKING_SENTENCES = 96  # of each direction
_PLAIN_SENTENCES = 12  # of those, which the fp32 model scores too
_SENTENCES_AT_ONCE = 96
_LONGEST_SOURCE = 32  # pieces

Texts = Mapping[Languages, Sequence[str]]


class _Check(NamedTuple):
    sources: list[list[int]]
    steps: list[Step]
    screen_error: float


def add_screen(folder: Path, texts: Texts | None = None, reporter: Reporter = SILENT) -> None:
    """`folder` is a model that is still being written. `texts` are sources from its training."""
    record, digests = read_record(folder)
    if digests.int8_sha256:
        return  # For a large model, fitting takes half a minute, and loading over a second more.
    vocabulary = read_vocabulary(folder, record, digests)
    directions = _directions_to_check(record.directions, texts or {})
    if not (directions and usable_kernels() and _is_worth_a_screen(record.model, len(vocabulary))):
        return
    # Where a line can name its own target, it could reach any direction through any other.
    needs_all_to_pass = bool(vocabulary.typed_tags)
    if needs_all_to_pass and set(directions) != set(record.directions):
        return
    reporter.note("Fitting a screen to the output layer, which makes int8 faster.")
    model = Model.load(folder)
    with torch.inference_mode():
        screen, checks = _fit_and_check(model, directions, texts or {})
    # The fp32 model is slow, and int8's error is much the same in every direction.
    plain = ForcedPass([model.towards(directions[0])], torch.device("cpu"), torch.float32)
    first = checks[directions[0]]
    allowance = int8_error(plain, first.sources[:_PLAIN_SENTENCES], first.steps)
    failed = set()  # Prompts, because the model cannot tell directions with the same one apart.
    for languages, check in checks.items():
        if not check.screen_error <= allowance:  # which NaN fails too
            failed.add(_prompt(model, languages))
    passed = [languages for languages in directions if _prompt(model, languages) not in failed]
    if needs_all_to_pass and failed:
        passed = []
    if exact := [str(languages) for languages in directions if languages not in passed]:
        reporter.note(f"The screen did not pass its check, so {', '.join(exact)} runs without it.")
    if passed:
        write_screen(folder, screen, passed)


def _prompt(model: Model, languages: Languages) -> Prompt:
    return model.record.directions.choose(languages).prompt


def _is_worth_a_screen(config: ModelConfig, pieces: int) -> bool:
    output = pieces * config.d_model
    layer = config.d_model * (6 * config.heads * config.d_k + 2 * config.d_ff)
    share = output / (output + config.decoder_layers * layer)
    return output >= _LEAST_OUTPUT_WEIGHTS and share >= _LEAST_OUTPUT_SHARE


def _directions_to_check(directions: Directions, texts: Texts) -> list[Languages]:
    """Takes all of a few. Of many, it takes those that were trained, or else the default."""
    first = list(islice(directions, _MOST_DIRECTIONS + 1))
    if len(first) <= _MOST_DIRECTIONS:
        return first
    named = [*texts] or ([directions.default] if directions.default else [])
    return named[:_MOST_DIRECTIONS]


def _fit_and_check(
    model: Model, directions: Sequence[Languages], texts: Texts
) -> tuple[Screen, dict[Languages, _Check]]:
    backend, generator = int8_backend(model), np.random.default_rng(0)
    for_fitting, for_checking = [], {}
    count = _CHECKING_SENTENCES + math.ceil(_FITTING_SENTENCES / len(directions))
    for languages in directions:
        framing = Framing(model.vocabulary, _prompt(model, languages))
        sources = _sources(model, texts.get(languages, ()), count, generator)
        held_out = sources[:_CHECKING_SENTENCES]
        for_checking[languages] = held_out, sample_steps(backend, framing, held_out, generator)
        for start in range(_CHECKING_SENTENCES, count, _SENTENCES_AT_ONCE):
            batch = sources[start : start + _SENTENCES_AT_ONCE]
            for_fitting += sample_steps(backend, framing, batch, generator)

    screen = _fit(model, backend, for_fitting)
    output = ScreenedOutput(backend.output, screen)
    allowed = backend.allowed(tuple(model.vocabulary.banned))
    return screen, {
        languages: _Check(sources, steps, screen_error(output, steps, allowed))
        for languages, (sources, steps) in for_checking.items()
    }


def _sources(
    model: Model, text: Sequence[str], count: int, generator: np.random.Generator
) -> list[list[int]]:
    """At least half are random pieces, so that the screen also holds outside the text's domain."""
    chosen = generator.permutation(len(text))[: count // 2]
    encoded = model.vocabulary.encode([text[index] for index in chosen])
    sources = [source[:_LONGEST_SOURCE] for source in encoded]
    sources += random_sources(model.vocabulary, count - len(sources), generator)
    return [sources[index] for index in generator.permutation(count)]


def _fit(model: Model, backend: Int8Backend, steps: Sequence[Step]) -> Screen:
    states = torch.cat([step.hidden.floats for step in steps])
    if backend.output.column_factors is not None:
        states *= backend.output.column_factors  # which gives the plain model's states
    written = torch.from_numpy(np.concatenate([step.of_drawn(step.pieces) for step in steps]))
    counts = written.bincount(minlength=len(model.vocabulary)).float()
    name = "embedding.output_weight" if model.config.output == "untied" else "embedding.weight"
    matrix, bias = model.weights[name], model.weights.get("embedding.output_bias")
    return fit_screen(states, counts, matrix, bias, model.config.d_model // _WIDTH_PER_RANK)
