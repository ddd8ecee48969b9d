"""What a `Translator` is made of. The server and the file jobs use it, and users do not."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, cast

from nmt_cli.callbacks import Reporter
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.decoding.backends.choice import best_float, make_backend
from nmt_cli.decoding.backends.ensemble import Ensemble
from nmt_cli.decoding.backends.int8 import Int8Backend
from nmt_cli.decoding.engine import Engine
from nmt_cli.decoding.forced import ForcedPass
from nmt_cli.devices import DTYPES, check_precision
from nmt_cli.text.languages import Languages
from nmt_cli.text.segment import Segment
from nmt_cli.translation.glossary import Glossary
from nmt_cli.translation.memory import Memory
from nmt_cli.translation.memory_files import read_memory
from nmt_cli.translation.options import Options, check_options
from nmt_cli.translation.path import Stages
from nmt_cli.translation.records import TranslatedSegment
from nmt_cli.translation.scheduling import Schedule
from nmt_cli.translation.search_settings import search_settings
from nmt_cli.translation.setup import Setup
from nmt_cli.translation.user_patterns import compile_patterns


class TranslatorCore:
    """Models on their device, in one direction. It translates segments."""

    def __init__(
        self, models: Sequence[Model], setup: Setup, cuda_graphs: bool, reporter: Reporter
    ) -> None:
        model, device, precision = models[0], setup.device, setup.precision
        check_precision(precision, "int8")
        self.setup, self.vocabulary, self.defaults = setup, model.vocabulary, model.decode
        self.languages, self.directions = model.languages, model.record.directions
        backends = [make_backend(m, device, precision, cuda_graphs, reporter) for m in models]
        backend = backends[0] if len(models) == 1 else Ensemble(backends)
        self.engine = Engine(backend, self.vocabulary, device, model.direction.prompt)
        dtype = DTYPES[precision if precision in DTYPES else best_float(device, model.config)]
        in_int8 = backends[0].model if isinstance(backends[0], Int8Backend) else None
        self.forced = ForcedPass(models, device, dtype, in_int8)
        self._models, self._stages = models, Stages(models, self.engine, self.forced)

    def towards(self, languages: Languages) -> "TranslatorCore":
        """Returns a core for another direction, which shares this one's weights and threads."""
        other = copy.copy(self)
        other._models = [model.towards(languages) for model in self._models]
        direction = other._models[0].direction
        other.languages = direction.languages
        other.engine = self.engine.with_prompt(direction.prompt)
        other.forced = self.forced.with_prompt(direction.prompt)
        other._stages = Stages(other._models, other.engine, other.forced)
        return other

    def scheduled_by(self, schedule: Schedule) -> "TranslatorCore":
        """Returns the same core, whose sentences wait for their turn."""
        other = copy.copy(self)
        other._stages = self._stages.scheduled_by(schedule)
        return other

    def checked(self, options: Mapping[str, Any]) -> Options:
        """Refuses wrong options before any text is read, and leaves out those that are None."""
        chosen = {name: value for name, value in options.items() if value is not None}
        check_options(chosen)
        search_settings(chosen, self.defaults)
        if memory := chosen.pop("memory", None):
            chosen["memory"] = read_memory(memory, self.languages)
        return cast(Options, chosen)

    def translate(
        self, segments: Sequence[Segment], options: Options
    ) -> list[list[TranslatedSegment]]:
        """Returns each segment's best translations. The options must have been `checked`."""
        search, terms = search_settings(options, self.defaults), options.get("glossary")
        return self._stages.translate(
            segments,
            search,
            memory=memory_in(options),
            glossary=terms if isinstance(terms, Glossary | None) else Glossary(terms),
            patterns=compile_patterns(options.get("protect", ())),
            raw=bool(options.get("raw")),
            first_number=options.get("lines_before", 0),
        )


def memory_in(options: Mapping[str, Any]) -> Memory | None:
    """Once options are checked, the corpora that they named have been read."""
    return options.get("memory")
