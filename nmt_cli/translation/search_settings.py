"""From a call's options and a model's defaults to the settings of the search."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, TypeVar

from nmt_cli.config import DecodeConfig, SamplingConfig
from nmt_cli.decoding.engine import SearchSettings
from nmt_cli.errors import NmtError, OptionError

Table = TypeVar("Table", DecodeConfig, SamplingConfig)


def search_settings(options: Mapping[str, Any], defaults: DecodeConfig) -> SearchSettings:
    config = _overridden(defaults, options)
    n_best, batch_size = options.get("n_best", 1), options.get("batch_size")
    if options.get("sample"):
        if options.get("beam_size", 1) > 1:
            raise OptionError("Sampling has no beam. For several samples of a line, give --n-best.")
        if options.get("fast"):
            raise OptionError("--fast shortens the search, and --sample has none. Leave one out.")
        return SearchSettings(config, n_best, _overridden(SamplingConfig(), options), batch_size)
    for setting in fields(SamplingConfig):
        if setting.name in options:
            flag = "--" + setting.name.replace("_", "-")
            raise OptionError(f"{flag} is for sampling. Add --sample (in Python, sample=True).")
    if n_best > config.beam_size:
        if "beam_size" in options:
            raise OptionError(
                f"A beam of {config.beam_size} cannot give the {n_best} best. Widen it."
            )
        config = replace(config, beam_size=n_best)
    return SearchSettings(config, n_best, None, batch_size, fast=bool(options.get("fast")))


def _overridden(table: Table, options: Mapping[str, Any]) -> Table:
    changes = {key.name: options[key.name] for key in fields(table) if key.name in options}
    try:
        return replace(table, **changes) if changes else table
    except NmtError as error:
        raise OptionError(str(error)) from None
