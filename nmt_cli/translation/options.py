"""What a call to translate may ask for."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, Literal, TypedDict

from nmt_cli.config import MAX_BEAM_SIZE, DecodeConfig, SamplingConfig
from nmt_cli.decoding.engine import Search
from nmt_cli.errors import NmtError


class Options(TypedDict, total=False):
    """As the options of `nmt translate`. What is left out is as the model's recipe says."""

    beam_size: int
    alpha: float
    length_penalty: Literal["gnmt", "power"]
    min_length: int
    max_length: int
    batch_size: int
    glossary: Mapping[str, str]
    raw: bool
    n_best: int
    align: bool
    sample: bool
    temperature: float
    top_k: int
    top_p: float
    seed: int
    lines_before: int  # of a text that comes in parts; a sample depends on its line's number


def _check(options: Mapping[str, Any]) -> None:
    known = Options.__annotations__
    if unknown := options.keys() - known:
        raise NmtError(f"There is no option {min(unknown)}, only {', '.join(known)}.")
    for name, least in (("batch_size", 1), ("n_best", 1), ("lines_before", 0)):
        if type(value := options.get(name, least)) is not int or value < least:
            raise NmtError(f"{name} must be a whole number of {least} or more, not {value!r}.")
    if not isinstance(options.get("glossary", {}), Mapping):
        raise NmtError("glossary must map source terms to target terms, as a dict does.")
    if options.get("raw") and options.get("glossary"):
        raise NmtError("--raw is the model alone, so it takes no glossary.")


def search_for(options: Mapping[str, Any], defaults: DecodeConfig) -> Search:
    _check(options)
    decode, sampling = (
        {key.name: options[key.name] for key in fields(table) if key.name in options}
        for table in (DecodeConfig, SamplingConfig)
    )
    config, n_best = replace(defaults, **decode) if decode else defaults, options.get("n_best", 1)
    if n_best > MAX_BEAM_SIZE:
        raise NmtError(f"--n-best is at most {MAX_BEAM_SIZE}.")
    if options.get("sample"):
        if decode.get("beam_size", 1) > 1:
            raise NmtError("Sampling has no beam. For several samples of a line, give --n-best.")
        return Search(config, n_best, SamplingConfig(**sampling), options.get("batch_size"))
    if sampling:
        name = min(sampling).replace("_", "-")
        raise NmtError(f"--{name} is for sampling. Add --sample (in Python, sample=True).")
    if n_best > config.beam_size:
        if "beam_size" in decode:
            raise NmtError(f"A beam of {config.beam_size} cannot give the {n_best} best. Widen it.")
        config = replace(config, beam_size=n_best)
    return Search(config, n_best, None, options.get("batch_size"))
