"""Makes the flags of `nmt translate` from the options that Python takes."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args, get_origin

import click

from nmt_cli.cli.options import PATH, Decorator, together
from nmt_cli.translation.options import SETTINGS, TYPES_AND_ABOUTS


def translation_options(*names: str) -> Decorator:
    """Adds the named options to a command, or else all of them."""
    everything = [name for name, (_, about) in TYPES_AND_ABOUTS.items() if about.help]
    return together(*map(_flag, names or everything))


def options_by_direction(*names: str) -> Decorator:
    """Adds options that name files to a command that has several directions at once."""
    flags = []
    for name in names:
        _, about = TYPES_AND_ABOUTS[name]
        help = f"{about.help} With several directions, name its own: en-de={about.metavar}."
        flags.append(click.option(f"--{name}", multiple=True, metavar=about.metavar, help=help))
    return together(*flags)


def _flag(name: str) -> Decorator:
    kind, about = TYPES_AND_ABOUTS[name]
    flag, help = "--" + name.replace("_", "-"), about.help
    if kind is bool:
        return click.option(flag, is_flag=True, help=help)
    if get_origin(kind) is Sequence:
        return click.option(flag, multiple=True, metavar=about.metavar, help=help)
    limits = about.range
    if setting := SETTINGS.get(name):
        # The default is only shown, since a model's own settings replace it.
        if setting.default:
            help += f"  [default: {setting.default}]"
        limits = setting.metadata.get("range", (0, None))
    return click.option(flag, type=_click_type(kind, limits), metavar=about.metavar, help=help)


def _click_type(kind: Any, limits: Any) -> click.ParamType:
    if get_origin(kind) is Literal:
        return click.Choice(get_args(kind))
    if get_origin(kind) is Mapping:  # A command reads it from a file.
        return PATH
    return click.IntRange(*limits) if kind is int else click.FloatRange(*limits)
