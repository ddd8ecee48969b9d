"""From Word's runs to the stretches that a reader sees: text of one look, and formulas."""

from copy import deepcopy
from itertools import groupby

from nmt_cli.documents.docx.runs import Kept, Piece, RunText, attribute
from nmt_cli.documents.formulas import BASES, REST_OF_FORMULA, is_sign
from nmt_cli.documents.xml import XML_SPACE, Element
from nmt_cli.text.segment import Kind

_SCRIPTS = {"subscript": "sub", "superscript": "sup"}
_ORDINAL_ENDINGS = ("st", "nd", "rd", "th", "er", "re", "e")  # Word raises these as one types.


def stretches(pieces: list[Piece], paragraph: Element) -> list[Piece]:
    return _with_formulas(_merged(_evened(_merged(pieces))), paragraph)


def new_run(paragraph: Element, text: str, properties: Element | None) -> Element:
    namespace = paragraph.tag.removesuffix("p")
    run = paragraph.makeelement(namespace + "r")
    if properties is not None:
        run.append(deepcopy(properties))
    content = run.makeelement(namespace + "t", {XML_SPACE: "preserve"})
    content.text = text
    run.append(content)
    return run


def _look_of(piece: Piece) -> object:
    return piece.look if isinstance(piece, RunText) else None


def _script_of(piece: Piece) -> str | None:
    if not isinstance(piece, RunText) or piece.properties is None or not is_sign(piece.text):
        return None
    alignment = piece.properties.find("{*}vertAlign")
    return None if alignment is None else _SCRIPTS.get(attribute(alignment, "val"))


def _merged(pieces: list[Piece]) -> list[Piece]:
    result: list[Piece] = []
    for _, group in groupby(pieces, key=_look_of):
        stretch = list(group)
        if texts := [piece for piece in stretch if isinstance(piece, RunText)]:
            result.append(texts[0]._replace(text="".join(piece.text for piece in texts)))
        else:
            result += stretch
    return result


def _evened(pieces: list[Piece]) -> list[Piece]:
    """A space between two words of one look takes that look, and so does the end of "1st"."""
    result = list(pieces)
    for place in range(1, len(pieces)):
        before, piece = result[place - 1], result[place]
        if isinstance(before, RunText) and isinstance(piece, RunText):
            next_look = _look_of(pieces[place + 1]) if place + 1 < len(pieces) else None
            is_ordinal = before.text[-1].isdigit() and piece.text.strip() in _ORDINAL_ENDINGS
            if (piece.text == " " and before.look == next_look) or (
                is_ordinal and _script_of(piece)
            ):
                result[place] = before._replace(text=piece.text)
    return result


def _with_formulas(pieces: list[Piece], paragraph: Element) -> list[Piece]:
    result: list[Piece] = []
    formula: list[Element] = []  # These are the runs of the formula that the result ends with.
    for piece in pieces:
        if isinstance(piece, RunText) and (script := _script_of(piece)):
            if not formula:
                formula = _cut_base(result, script, paragraph)
                result.append(Kept(Kind.PLACEHOLDER if formula else Kind.TAG, formula))
            formula.append(new_run(paragraph, piece.text, piece.properties))
            if isinstance(result[-1], Kept) and result[-1].kind is Kind.TAG:
                formula = []
            continue
        if formula and isinstance(piece, RunText):
            rest = REST_OF_FORMULA.match(piece.text)
            if rest and rest[0]:
                formula.append(new_run(paragraph, rest[0], piece.properties))
                piece = piece._replace(text=piece.text[rest.end() :])
            if not piece.text:
                continue
        result.append(piece)
        formula = []
    return result


def _cut_base(pieces: list[Piece], script: str, paragraph: Element) -> list[Element]:
    """Takes from the last piece the word that a script makes a formula of, if there is one."""
    last = pieces[-1] if pieces else None
    if not isinstance(last, RunText) or not (base := BASES[script].search(last.text)):
        return []
    pieces[-1:] = [last._replace(text=last.text[: base.start()])] if base.start() else []
    return [new_run(paragraph, base[0], last.properties)]
