"""Segments written so that a test can state them."""

from nmt_cli.text.segment import Kind

_SIGNS = {Kind.PLACEHOLDER: "#", Kind.TAG: "^", Kind.BREAK: "/"}


def sentences(document):
    """Each unit's text: < and > are a pair of tags, ^ a lone one, # a placeholder, / a break."""
    return ["".join(map(_shape, unit.segment.parts())) for unit in document.units]


def _shape(part):
    if isinstance(part, str):
        return part
    if part.partner:
        return "<" if part.opens else ">"
    return _SIGNS[part.kind]
