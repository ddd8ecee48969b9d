"""Reads the glossaries and memories of `nmt serve`, each of which serves one direction."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nmt_cli.callbacks import Reporter
from nmt_cli.errors import NmtError, OptionError
from nmt_cli.server.routing import Router
from nmt_cli.text.languages import Languages
from nmt_cli.translation.glossary import Glossary
from nmt_cli.translation.memory_files import read_memory


def add_resources(
    router: Router, glossaries: Sequence[str], memories: Sequence[str], reporter: Reporter
) -> None:
    """Each name may start with its direction, as in en-de=terms.tsv."""
    glossaries_by_direction = _by_direction("--glossary", glossaries, router)
    memories_by_direction = _by_direction("--memory", memories, router)
    options: dict[Languages, dict[str, Any]] = defaultdict(dict)
    for languages, names in glossaries_by_direction.items():
        if len(names) > 1:
            raise OptionError(f"{languages} can have one --glossary. Merge {' and '.join(names)}.")
        path = Path(names[0]).expanduser()
        options[languages]["glossary"] = Glossary.read(path, languages, reporter=reporter)
    for languages, names in memories_by_direction.items():
        options[languages]["memory"] = read_memory(names, languages, reporter=reporter)
    router.options.update(options)


def _by_direction(flag: str, given: Sequence[str], router: Router) -> dict[Languages, list[str]]:
    names = defaultdict(list)
    for argument in given:
        languages, name = _split(argument)
        if languages:
            try:
                languages = router.translator_for(*languages).languages
            except NmtError as error:
                raise OptionError(f"{flag} {argument}: {error}.") from None
        elif router.has_one_direction:
            languages = router.default
        else:
            # A table of two columns does not say its languages, and a guess would spoil the others.
            raise OptionError(
                f"The server translates {router.describe()}. Say which of them {name} is for, "
                f"as in {flag} {router.default}={name}"
            )
        names[languages].append(name)
    return names


def _split(argument: str) -> tuple[Languages | None, str]:
    direction, equals_sign, name = argument.partition("=")
    if not equals_sign or Path(argument).exists():
        return None, argument
    try:
        return Languages.parse(direction), name
    except NmtError:  # Then the sign is a part of the file's name.
        return None, argument
