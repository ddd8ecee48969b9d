"""From a call's options and a model's defaults to the settings of the search."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, TypeVar

from nmt_cli.config import DecodeConfig, SamplingConfig
from nmt_cli.decoding.engine import SearchSettings
from nmt_cli.errors import NmtError, OptionError

Table = TypeVar("Table", DecodeConfig, SamplingConfig)

# Plain samples stray too far to agree on much, above all from a model with label smoothing.
_MBR_SAMPLING = SamplingConfig(temperature=0.5)
_SHAPE_OF_SAMPLING = {"temperature", "top_k", "top_p"}


def search_settings(options: Mapping[str, Any], defaults: DecodeConfig) -> SearchSettings:
    config = _overridden(defaults, options)
    n_best, batch_size = options.get("n_best", 1), options.get("batch_size")
    if "mbr" in options:
        sampling = _mbr_sampling(options)
        return SearchSettings(config, 1, sampling, batch_size, mbr=options["mbr"])
    if options.get("sample"):
        if options.get("beam_size", 1) > 1:
            raise OptionError("Sampling has no beam. For several samples of a line, give --n-best.")
        if options.get("fast"):
            raise OptionError("--fast shortens the search, and --sample has none. Leave one out.")
        return SearchSettings(config, n_best, _overridden(SamplingConfig(), options), batch_size)
    for setting in fields(SamplingConfig):
        if setting.name in options:
            flag = "--" + setting.name.replace("_", "-")
            raise OptionError(
                f"{flag} is for sampling. Add --sample (in Python, sample=True) or --mbr N."
            )
    if n_best > config.beam_size:
        if "beam_size" in options:
            raise OptionError(
                f"A beam of {config.beam_size} cannot give the {n_best} best. Widen it."
            )
        config = replace(config, beam_size=n_best)
    return SearchSettings(config, n_best, None, batch_size, fast=bool(options.get("fast")))


def hypotheses_per_sentence(options: Mapping[str, Any]) -> int:
    """Says about how much work a sentence is, for callers that translate in parts."""
    beam_size = 1 if options.get("sample") else options.get("beam_size", DecodeConfig.beam_size)
    return options.get("mbr") or max(beam_size, options.get("n_best", 1))


def _mbr_sampling(options: Mapping[str, Any]) -> SamplingConfig:
    if options.get("beam_size", 1) > 1:
        raise OptionError("--mbr chooses among samples, and has no beam. Leave out --beam-size.")
    if options.get("fast"):
        raise OptionError("--fast shortens the search, and --mbr has none. Leave one out.")
    if options.get("n_best", 1) > 1:
        raise OptionError(
            "--mbr gives one translation of each line. For several, give --n-best without it."
        )
    # Whoever shapes the sampling gets just what they name, as with --sample.
    is_shaped = not _SHAPE_OF_SAMPLING.isdisjoint(options)
    return _overridden(SamplingConfig() if is_shaped else _MBR_SAMPLING, options)


def _overridden(table: Table, options: Mapping[str, Any]) -> Table:
    changes = {key.name: options[key.name] for key in fields(table) if key.name in options}
    try:
        return replace(table, **changes) if changes else table
    except NmtError as error:
        raise OptionError(str(error)) from None
