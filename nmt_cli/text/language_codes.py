"""Matches the many codes of one language: de, deu, ger, de_DE and deu_Latn."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from nmt_cli.text.languages import unicode_table

# The Unicode data keeps Norwegian apart from Bokmål, which is what people mean by it.
_SYNONYMS = {"no": "nb"}
# The codes of ISO 639-5 and ISO 639-2 by which OPUS-MT names several languages at once.
_GROUPS = (
    "aav afa alv art bat ber bnt cau ccs cel cpf cpp cus dra euq fiu gem gmq gmw grk iir inc ine "
    "ira itc map mkh mul nic phi poz pqe pqw roa sal sem sit sla taw trk tut urj zle zls zlw"
)


class _Tag(NamedTuple):
    language: str
    script: str
    region: str


def closest_code(wanted: str, codes: Collection[str]) -> str | None:
    """The one of `codes` that best stands for the language that a user named, if any does."""
    for code in codes:
        if _subtags(code.lower()) == _subtags(wanted.lower()):
            return code
    stated, likely = _stated(wanted), _likely(wanted)
    fitting = [code for code in codes if _stated(code).language == stated.language]
    if stated.script or (stated.region and likely.script):  # zh-TW says as much as zh-Hant.
        fitting = [code for code in fitting if _likely(code).script == likely.script]

    def closeness(code: str) -> tuple[bool, ...]:
        tag, is_spelled_alike = _likely(code), code.startswith(_subtags(wanted)[0])
        return tag.script == likely.script, tag.region == likely.region, is_spelled_alike

    return max(fitting, key=closeness, default=None)


def is_language_group(code: str) -> bool:
    """OPUS-MT also has groups with names in capitals, such as ROMANCE."""
    return code in _GROUPS.split() or (code.isupper() and len(code) > 3)


def usual_code(code: str) -> str:
    """The shortest code that says as much: de for deu_Latn, but zh-Hant for zho_Hant."""
    language, script, region = _stated(code)
    if script == _likely(language).script:
        script = ""
    return "-".join(filter(None, (language, script, region)))


def usual_codes(codes: Sequence[str]) -> list[str]:
    """Those that would then be alike, as Akan's and Twi's are, stay as they were."""
    usual = [usual_code(code) for code in codes]
    counts = Counter(usual)
    return [new if counts[new] == 1 else old for old, new in zip(codes, usual, strict=True)]


def _subtags(code: str) -> list[str]:
    return code.replace("-", "_").split("_")


@lru_cache(4096)
def _stated(code: str) -> _Tag:
    """What the code says, with its language under the usual name."""
    first, *rest = _subtags(code.lower())
    language, *implied = _subtags(unicode_table("language_aliases").get(first, first))
    script = region = ""
    for subtag in (*implied, *rest):
        if len(subtag) == 4:
            script = subtag.title()
        else:
            region = subtag.upper()
    return _Tag(_SYNONYMS.get(language, language), script, region)


def _likely(code: str) -> _Tag:
    """With the script and the region that the code implies: zh-TW is written in Hant."""
    language, script, region = stated = _stated(code)
    known = unicode_table("likely_subtags")
    for key in (f"{language}_{region}", f"{language}_{script}", language):
        if key in known:
            _, usual_script, usual_region = _subtags(known[key])
            return _Tag(language, script or usual_script, region or usual_region)
    return stated
