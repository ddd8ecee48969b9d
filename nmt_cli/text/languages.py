"""Language pairs as users write them: en-de, en-zh_CN, pt-BR-en."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

from nmt_cli.errors import NmtError

_SUBTAGS = r"(?:-(?:[A-Z]\w+|\d{3}))*"
_PAIR = re.compile(rf"(\w+{_SUBTAGS})-(\w+{_SUBTAGS})", re.ASCII)

LanguagesLike = str | tuple[str, str]  # "en-de" or ("en", "de")
DirectionsLike = LanguagesLike | Sequence[LanguagesLike]  # or "en-de,de-en", or a list of pairs


class Languages(NamedTuple):
    source: str
    target: str

    @staticmethod
    def parse(given: LanguagesLike) -> "Languages":
        text = _as_text(given)
        match = _PAIR.fullmatch(text)
        if not match or match[1].lower() == match[2].lower():
            raise NmtError(f"'{text}' is not a pair of two languages, such as en-de or en-zh_CN.")
        return Languages(match[1], match[2])

    def reversed(self) -> "Languages":
        return Languages(self.target, self.source)

    def __str__(self) -> str:
        return f"{self.source}-{self.target}"


def parse_directions(given: DirectionsLike) -> tuple[Languages, ...]:
    """Reads one direction or several, and keeps their order."""
    parts: Sequence[Any] = [given]
    if isinstance(given, str):
        parts = [part.strip() for part in given.split(",")]
    elif isinstance(given, Sequence) and any(map(_is_direction, given)):
        parts = [given] if _is_direction(given) else given
    directions = tuple(map(Languages.parse, parts))
    spellings: dict[str, str] = {}
    for index, languages in enumerate(directions):
        if languages in directions[:index]:
            raise NmtError(f"{languages} is named twice.")
        for code in languages:
            other = spellings.setdefault(code.lower().replace("_", "-"), code)
            if other != code:
                raise NmtError(f"{other} and {code} are one language. Spell it alike everywhere.")
    return directions


def listed(directions: Iterable[Languages]) -> str:
    return ", ".join(map(str, directions))


def _is_direction(given: object) -> bool:
    return bool(_PAIR.fullmatch(_as_text(given)))


def _as_text(given: object) -> str:
    if isinstance(given, str):
        return given
    if isinstance(given, Sequence) and given and all(isinstance(code, str) for code in given):
        return "-".join(given)
    return ascii(given)


def base_language(tag: str) -> str:
    """The tag without its case, script or region: zh-CN is zh."""
    return re.split(r"[-_]", tag)[0].lower()


def standard_code(tag: str) -> str:
    """The same for all codes of a language: de for de-AT, deu and ger."""
    return base_language(unicode_table("language_aliases").get(base_language(tag), tag))


@cache
def unicode_table(name: Literal["language_aliases", "likely_subtags"]) -> Mapping[str, str]:
    """One of Unicode's tables of language codes. Without it, a code stands only for itself."""
    try:
        from babel.core import get_global
    except ImportError:  # A GPU machine may lack it, and must still train and translate.
        return {}
    return get_global(name)


def english_name(tag: str) -> str:
    from babel import Locale

    name = Locale("en").languages.get(standard_code(tag), tag)
    return name if tag.isalpha() or name == tag else f"{name} ({tag})"


def own_name(tag: str) -> str:
    """What the language calls itself, or an empty string if that is not known."""
    from babel import Locale, localedata

    code = standard_code(tag)
    return Locale(code).languages.get(code, "") if localedata.exists(code) else ""
