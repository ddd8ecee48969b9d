"""The options of a translation. Python takes them as keywords, and `nmt translate` as flags."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, get_args

from nmt_cli.config import MAX_BEAM_SIZE, DecodeConfig, SamplingConfig
from nmt_cli.errors import OptionError
from nmt_cli.translation.user_patterns import compile_patterns


class About(NamedTuple):
    """What the command line says of an option, and the least and the most of a count."""

    help: str | None  # None keeps the option from the command line.
    metavar: str | None = None
    range: tuple[int, int | None] | None = None


class Options(TypedDict, total=False):
    """The settings of the search and of sampling have their ranges and defaults in `config`."""

    beam_size: Annotated[int, About("Hypotheses that the search keeps; 1 is greedy.", "N")]
    alpha: Annotated[float, About("Higher favours longer output.", "A")]
    length_penalty: Annotated[
        Literal["gnmt", "power"], About("((5 + length) / 6)^alpha, or length^alpha.")
    ]
    min_length: Annotated[int, About("The fewest pieces in a translation.", "N")]
    max_length: Annotated[
        int, About("The most pieces in a translation.  [default: the source's + 50]", "N")
    ]
    batch_size: Annotated[
        int, About("The most sentences at once.  [default: by their length]", "N", (1, None))
    ]
    fast: Annotated[
        bool, About("Give up hypotheses that fall behind. Faster, and hardly any worse.")
    ]
    glossary: Annotated[
        Mapping[str, str],
        About("On each line a source term, a tab, and the term to write for it.", "FILE"),
    ]
    memory: Annotated[
        Sequence[str],
        About(
            "Approved translations, used in place of the model's: a corpus, or "
            "OLD_SOURCE,OLD_TRANSLATION. May be repeated.",
            "CORPUS",
        ),
    ]
    protect: Annotated[
        Sequence[str], About("Keep whatever matches as it is. May be repeated.", "REGEX")
    ]
    raw: Annotated[bool, About("Give each line to the model whole, with no checks or repairs.")]
    n_best: Annotated[
        int,
        About(
            "Print N translations of each line, after its number and their score.",
            "N",
            (1, MAX_BEAM_SIZE),
        ),
    ]
    align: Annotated[bool, About("Print word alignments (0-0 1-2 ...) before the text.")]
    sample: Annotated[bool, About("Draw each piece at random, in place of the search.")]
    mbr: Annotated[
        int,
        About(
            "Draw N samples of each sentence, and take the one that agrees most with all, by chrF.",
            "N",
            (2, MAX_BEAM_SIZE),
        ),
    ]
    temperature: Annotated[float, About("Lower keeps samples nearer the best.", "T")]
    top_k: Annotated[int, About("Sample among the K best pieces.", "K")]
    top_p: Annotated[float, About("Sample among the best pieces that add up to P.", "P")]
    seed: Annotated[int, About("The seed of --sample and --mbr.", "N")]
    # A sample depends on its line's number, which a text that comes in parts must give.
    lines_before: Annotated[int, About(None, range=(0, None))]


TYPES_AND_ABOUTS: dict[str, tuple[Any, ...]] = {
    name: get_args(annotation) for name, annotation in Options.__annotations__.items()
}
SETTINGS = {key.name: key for table in (DecodeConfig, SamplingConfig) for key in fields(table)}


def check_options(options: Mapping[str, Any]) -> None:
    """Checks all but the settings, which check themselves."""
    for name, value in options.items():
        _check_value(name, value)
    if not isinstance(options.get("glossary", {}), Mapping):
        raise OptionError("glossary must map source terms to target terms, as a dict does.")
    if options.get("raw") and options.get("glossary"):
        raise OptionError("--raw is the model alone, so it takes no glossary.")
    if options.get("raw") and options.get("memory"):
        raise OptionError("--raw is the model alone, so it takes no memory.")
    if compile_patterns(options.get("protect", ())) and options.get("raw"):
        raise OptionError("--raw is the model alone, so it takes no --protect.")


def _check_value(name: str, value: Any) -> None:
    if name not in TYPES_AND_ABOUTS:
        raise OptionError(f"There is no option {name}, only {', '.join(TYPES_AND_ABOUTS)}.")
    kind, about = TYPES_AND_ABOUTS[name]
    # Python takes these words for true.
    if kind is bool and isinstance(value, str) and value.lower() in ("no", "false", "off", "0"):
        raise OptionError(f"{name} must be True or False, not {value!r}.")
    if about.range:
        least, most = about.range
        if type(value) is not int or value < least:
            raise OptionError(f"{name} must be a whole number of {least} or more, not {value!r}.")
        if most and value > most:
            raise OptionError(f"{name} is at most {most}.")
