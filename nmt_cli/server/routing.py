"""Which of the served models, and which of its directions, a request asks for."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from nmt_cli.callbacks import Reporter
from nmt_cli.checkpoint.record import read_record
from nmt_cli.checkpoint.run_folder import find_model
from nmt_cli.errors import NmtError
from nmt_cli.text.language_codes import closest_code, is_language_group
from nmt_cli.text.languages import Languages, english_name, standard_code
from nmt_cli.translation.translator import Translator, core_of, towards

AUTO = "auto"  # As a source, it asks the server to choose.
_LONGEST_CODE = 35  # BCP 47 advises room for so many characters.
_DIRECTIONS_KEPT = 64  # So many stay ready to translate. NLLB has 40,000.


def load_translators(
    paths: Sequence[Path], device: str, precision: str, reporter: Reporter
) -> list[Translator]:
    """Loads one for each model. A model with several directions need not have a default."""
    translators, seen = [], []
    for path in paths:
        folder = find_model(path, reporter)
        directions = read_record(folder)[0].directions
        if (pairs := set(directions)) in seen:
            raise NmtError(
                f"{path} is a second model for {directions.describe()}. Serve one of them."
            )
        seen.append(pairs)
        languages = None if directions.implied() else directions.example()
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
        self.translator, self.directions = translator, core_of(translator).directions
        self.pairs = translator.directions
        self._sources = {source for source, _ in self.pairs}
        self._sources_of: dict[str, list[str]] = {}
        for source, target in self.pairs:
            self._sources_of.setdefault(target, []).append(source)

    def fitting(self, source: str, target: str) -> list[Languages]:
        """Lists the directions that could be meant. A source of "auto" fits any."""
        if len(self.pairs) == 1:
            # Such a model's codes are its user's, and zh may stand for either script.
            [only] = self.pairs
            has_source = source == AUTO or standard_code(source) == standard_code(only.source)
            has_target = standard_code(target) == standard_code(only.target)
            return [only] if has_source and has_target else []
        if source == AUTO:
            known = closest_code(target, self._sources_of)
            return [Languages(each, known) for each in self._sources_of[known]] if known else []
        found = self.directions.find(Languages(source, target))
        return [found.languages] if found and found.languages.source in self._sources else []

    def fitting_by_group(self, source: str, target: str) -> list[Languages]:
        """A model such as mul-en also takes sources that it does not list."""
        if not any(map(is_language_group, self._sources)):
            return []
        found = self.directions.find(Languages(source, target))
        return [found.languages] if found else []


class Router:
    """Where models share a direction, the one with the fewest directions gets it."""

    def __init__(self, translators: Sequence[Translator], fast: bool = False) -> None:
        self._fast = fast
        self._models = [_ServedModel(translator) for translator in translators]
        self._translator_of = lru_cache(_DIRECTIONS_KEPT)(_translator_of)
        self.default = translators[0].languages
        self.is_continuous = all(core_of(each).engine.is_continuous for each in translators)
        self.has_one_direction = sum(len(model.pairs) for model in self._models) == 1
        self.options: dict[Languages, dict[str, Any]] = {}  # These hold glossaries and memories.

    def describe(self) -> str:
        return ", ".join(model.directions.describe() for model in self._models)

    def languages(self) -> list[dict[str, Any]]:
        """Lists them as LibreTranslate does: every target has an entry of its own."""
        targets: dict[str, dict[str, None]] = {}
        for model in self._models:
            for source, target in model.pairs:
                targets.setdefault(source, {})[target] = None
                targets.setdefault(target, {})
        return [
            {"code": code, "name": english_name(code), "targets": list(its_targets)}
            for code, its_targets in targets.items()
        ]

    def sources_for(self, source: str, target: str) -> list[str]:
        """Lists the sources that a request could mean, as the models spell them."""
        routes = self._routes(source, target)
        return list(dict.fromkeys(route.languages.source for route in routes))

    def translator_for(self, source: str, target: str) -> Translator:
        routes = self._routes(source, target)
        if len({route.languages for route in routes}) > 1:
            raise self._error("Several directions fit", source, target)
        return self._translator_of(min(routes, key=lambda route: len(route.model.pairs)))

    def options_for(self, languages: Languages) -> Mapping[str, Any]:
        """A source without options of its own gets those of a group, such as mul."""
        of_groups = (
            options
            for (source, target), options in self.options.items()
            if is_language_group(source) and target == languages.target
        )
        return {"fast": self._fast, **(self.options.get(languages) or next(of_groups, {}))}

    def _routes(self, source: str, target: str) -> list[_Route]:
        """Codes that are spelled as the request spells them win over codes of the same meaning."""
        source, target = source[:_LONGEST_CODE], target[:_LONGEST_CODE]
        routes, by_group = [], []
        for model in self._models:
            routes += [_Route(model, each) for each in model.fitting(source, target)]
            by_group += [_Route(model, each) for each in model.fitting_by_group(source, target)]
        routes = routes or by_group
        if not routes:
            raise self._error("No model translates", source, target)
        exact = [route for route in routes if _is_spelled(route.languages, source, target)]
        return exact or routes

    def _error(self, problem: str, source: str, target: str) -> NmtError:
        asked = f"{source[:_LONGEST_CODE]!a} to {target[:_LONGEST_CODE]!a}"
        return NmtError(f"{problem} {asked}. The server translates {self.describe()}")


def _is_spelled(languages: Languages, source: str, target: str) -> bool:
    def is_alike(first: str, second: str) -> bool:
        return first.lower().replace("_", "-") == second.lower().replace("_", "-")

    has_source = source == AUTO or is_alike(source, languages.source)
    return has_source and is_alike(target, languages.target)


def _translator_of(route: _Route) -> Translator:
    translator = route.model.translator
    if translator.languages == route.languages:
        return translator
    return towards(translator, route.languages)
