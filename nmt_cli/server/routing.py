"""Which of the served models, and which of its directions, a request asks for."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from nmt_cli.checkpoint.record import read_record
from nmt_cli.checkpoint.run_folder import find_model
from nmt_cli.errors import NmtError
from nmt_cli.reporter import Reporter
from nmt_cli.text.language_codes import closest_code
from nmt_cli.text.languages import Languages, english_name, standard_code
from nmt_cli.translation.translator import Translator

_LONGEST_CODE = 35  # characters, as BCP 47 advises
_DIRECTIONS_KEPT = 64  # ready to translate; NLLB has 40,000


def load_translators(
    paths: Sequence[Path], device: str, precision: str, reporter: Reporter
) -> list[Translator]:
    """One for each model. A model with several directions need not have a default."""
    translators, seen = [], []
    for path in paths:
        folder = find_model(path, reporter)
        directions = read_record(folder)[0].directions
        if (pairs := set(directions)) in seen:
            raise NmtError(
                f"{path} is a second model for {directions.describe()}. Serve one of them."
            )
        seen.append(pairs)
        languages = directions.implied() or directions.example()
        translators.append(
            Translator.load(
                folder, languages=languages, device=device, precision=precision, reporter=reporter
            )
        )
    return translators


class _Route(NamedTuple):
    model: "_ServedModel"
    languages: Languages


class _ServedModel:
    def __init__(self, translator: Translator) -> None:
        self.translator, self.directions = translator, translator._models[0].record.directions
        self.pairs = translator.directions
        self._sources: dict[str, list[str]] = {}  # by target
        for source, target in self.pairs:
            self._sources.setdefault(target, []).append(source)

    def fitting(self, source: str, target: str) -> list[Languages]:
        """The directions that could be meant. A source of "auto" fits any."""
        if len(self.pairs) == 1:
            # Such a model's codes are its user's, and zh may stand for either script.
            [only] = self.pairs
            has_source = source == "auto" or standard_code(source) == standard_code(only.source)
            has_target = standard_code(target) == standard_code(only.target)
            return [only] if has_source and has_target else []
        if source == "auto":
            known = closest_code(target, self._sources)
            return [Languages(each, known) for each in self._sources[known]] if known else []
        direction = self.directions.find(Languages(source, target))
        return [direction.languages] if direction else []


class Router:
    """Where models share a direction, the one with the fewest directions gets it."""

    def __init__(self, translators: Sequence[Translator]) -> None:
        self._models = [_ServedModel(translator) for translator in translators]
        self._translator_of = lru_cache(_DIRECTIONS_KEPT)(_translator_of)

    def describe(self) -> str:
        return ", ".join(model.directions.describe() for model in self._models)

    def languages(self) -> list[dict[str, Any]]:
        """As LibreTranslate lists them."""
        targets: dict[str, dict[str, None]] = {}
        for model in self._models:
            for source, target in model.pairs:
                targets.setdefault(source, {})[target] = None
                targets.setdefault(target, {})
        return [
            {"code": code, "name": english_name(code), "targets": list(its_targets)}
            for code, its_targets in targets.items()
        ]

    def translator_for(self, source: str, target: str) -> Translator:
        source, target = source[:_LONGEST_CODE], target[:_LONGEST_CODE]
        routes = [_Route(m, pair) for m in self._models for pair in m.fitting(source, target)]
        exact = [route for route in routes if _is_spelled(route.languages, source, target)]
        routes = exact or routes
        if len({route.languages for route in routes}) == 1:
            return self._translator_of(min(routes, key=lambda route: len(route.model.pairs)))
        problem = "Several directions fit" if routes else "No model translates"
        asked = f"{source[:20]!a} to {target[:20]!a}"
        raise NmtError(f"{problem} {asked}. The server translates {self.describe()}")


def _is_spelled(languages: Languages, source: str, target: str) -> bool:
    def is_alike(first: str, second: str) -> bool:
        return first.lower().replace("_", "-") == second.lower().replace("_", "-")

    has_source = source == "auto" or is_alike(source, languages.source)
    return has_source and is_alike(target, languages.target)


def _translator_of(route: _Route) -> Translator:
    translator = route.model.translator
    if translator.languages == route.languages:
        return translator
    return translator._towards(route.languages)
