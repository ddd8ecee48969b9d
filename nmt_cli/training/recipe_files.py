"""Settings as users write them: in TOML recipes, and after --set."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path

from nmt_cli.config import Settings, flatten, spelled_out
from nmt_cli.errors import NmtError


@dataclass(frozen=True)
class NamedRecipe:
    """What --recipe names. Its built-in part is kept apart, as only that changes with nmt."""

    built_in: str | None = None  # the built-in recipe that it is, or that it extends
    built_in_settings: Settings = field(default_factory=dict)
    own_settings: Settings = field(default_factory=dict)  # those of the user's files
    files: tuple[Path, ...] = ()  # the user's

    @staticmethod
    def read(name: str) -> "NamedRecipe":
        return _read(name, Path(), ())


def read_recipe(name: str) -> Settings:
    """The settings of a built-in recipe or a file, on top of those of the recipe it extends."""
    recipe = NamedRecipe.read(name)
    return recipe.built_in_settings | recipe.own_settings


def built_in_recipes(folder: str = "") -> list[str]:
    names = [file.name for file in (resources.files("nmt_cli.recipes") / folder).iterdir()]
    return sorted(folder + name.removesuffix(".toml") for name in names if name.endswith(".toml"))


def table3_recipes() -> list[str]:
    return built_in_recipes("table3/")


def parse_overrides(assignments: Iterable[str]) -> Settings:
    """Reads KEY=VALUE, where the value is TOML or a bare word."""
    settings = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise NmtError(f"--set takes KEY=VALUE, such as model.layers=2, not '{assignment}'.")
        if key == "train.corpus_weights" and not text.startswith("["):
            text = f"[{text}]"  # Without brackets, 1,3 needs no quotes in a shell.
        try:
            settings[key] = tomllib.loads(f"value = {text}")["value"]
        except (tomllib.TOMLDecodeError, RecursionError):
            settings[key] = text
    return spelled_out(settings)


def with_bounds(
    settings: Settings, steps: int | None, minutes: float | None, seed: int | None
) -> Settings:
    """Adds --steps, --minutes and --seed. Either of the first two replaces both bounds."""
    settings = spelled_out(settings)
    if steps is not None or minutes is not None:
        settings["train.steps"] = steps or settings.get("train.steps", 0)
        settings["train.minutes"] = minutes or settings.get("train.minutes", 0)
    if seed is not None:
        settings["train.seed"] = seed
    return settings


def _read(name: str, folder: Path, extended_by: tuple[Path, ...]) -> NamedRecipe:
    if name in built_in_recipes() + table3_recipes():
        settings, base = _parse(Path(str(resources.files("nmt_cli.recipes") / f"{name}.toml")))
        return NamedRecipe(name, (read_recipe(base) if base else {}) | settings)
    path = folder / name
    if not path.is_file():
        known = ", ".join(["auto", *built_in_recipes()])
        raise NmtError(f"There is no recipe {path}. Name a TOML file, or one of: {known}.")
    if path.resolve() in extended_by:
        raise NmtError(f"{path} extends itself, directly or through other recipes.")
    settings, base = _parse(path)
    extended = NamedRecipe()
    if base is not None:
        extended = _read(base, path.parent, (*extended_by, path.resolve()))
    return NamedRecipe(
        extended.built_in,
        extended.built_in_settings,
        extended.own_settings | settings,
        (*extended.files, path),
    )


def _parse(path: Path) -> tuple[Settings, str | None]:
    """Returns a file's own settings, and the name of the recipe that it extends."""
    try:
        settings = flatten(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        base = settings.pop("extends", None)
        return spelled_out(settings), None if base is None else str(base)
    except UnicodeError:
        raise NmtError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError, NmtError) as error:
        raise NmtError(f"{path}: {error}") from None
