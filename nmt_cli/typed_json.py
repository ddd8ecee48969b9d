"""Builds a dataclass from parsed JSON, and names the first value that has the wrong type."""

import json
from dataclasses import MISSING, fields, is_dataclass
from types import UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

_DESCRIPTIONS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "an object",
}


def from_json(kind: Any, value: Any, name: str) -> Any:
    """`kind` is an annotation, and `name` says where `value` stands. Raises ValueError."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:  # only X | None occurs
        return None if value is None else from_json(arguments[0], value, name)
    if origin is Literal:
        if value not in arguments:
            raise _mismatch(name, f"one of {', '.join(map(str, arguments))}", value)
        return value
    if origin is tuple:
        return tuple(from_json(arguments[0], item, name) for item in from_json(list, value, name))
    if origin is dict:
        items = from_json(dict, value, name).items()
        return {key: from_json(arguments[1], item, f"{name}.{key}") for key, item in items}
    if is_dataclass(kind):
        return _dataclass(kind, from_json(dict, value, name), name)
    if issubclass(kind, tuple):
        return _named_tuple(kind, from_json(list, value, name), name)
    if not _is_of_type(value, kind):
        raise _mismatch(name, _DESCRIPTIONS[kind], value)
    return value


def _is_of_type(value: Any, kind: type) -> bool:
    if kind is list:  # `asdict` leaves tuples where JSON has lists
        return isinstance(value, list | tuple)
    return type(value) is kind or (kind is float and type(value) is int)


def _dataclass(kind: Any, values: dict[str, Any], name: str) -> Any:
    prefix = f"{name}." if name else ""
    if unknown := values.keys() - {field.name for field in fields(kind)}:
        raise ValueError(f"there is no setting {prefix}{min(unknown)}")
    for field in fields(kind):
        is_required = field.default is MISSING and field.default_factory is MISSING
        if is_required and field.name not in values:
            raise ValueError(f"it lacks {prefix}{field.name}")
    kinds = get_type_hints(kind)
    return kind(**{key: from_json(kinds[key], item, prefix + key) for key, item in values.items()})


def _named_tuple(kind: Any, values: list[Any], name: str) -> Any:
    kinds = get_type_hints(kind).values()
    if len(values) != len(kinds):
        raise _mismatch(name, f"a list of {len(kinds)}", values)
    return kind(*(from_json(each, item, name) for each, item in zip(kinds, values, strict=True)))


def _mismatch(name: str, wanted: str, value: Any) -> ValueError:
    return ValueError(f"{name} must be {wanted}, not {json.dumps(value)[:60]}")
