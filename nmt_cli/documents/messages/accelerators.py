"""The sign before a label's shortcut letter: _Save in GTK, &Open in Qt and Windows."""

import re
from typing import NamedTuple

from nmt_cli.text.segment import Segment, Span

# A doubled sign stands for itself. The groups are the word's start, the sign and the word's rest.
_MARKED_WORD = re.compile(r"(?<![^\W_])([^\W_]*+)(?<![_&])([_&])([^\W_]++)(?!;)")
_MAX_WORDS = 12  # Longer text is no label.
_SHORTEST_NAME_PART = 3  # So user_id is a name in a program, but te_mplate is a label.
_ENDING = re.compile(r"(?:\.\.\.|[…:：])?\s*$")


class Accelerator(NamedTuple):
    sign: str
    letter: str
    place: int  # of the letter, in the label without the sign


def take_accelerator(label: Segment) -> tuple[Segment, Accelerator | None]:
    """Returns the label as it is read, so that the model sees whole words."""
    texts = (part if isinstance(part, str) else "\0" * len(part.text) for part in label.parts())
    shape = "".join(texts)
    if len(shape.split()) > _MAX_WORDS:
        return label, None
    for word in _MARKED_WORD.finditer(shape):
        start, sign, rest = word.groups()
        if shape.replace(sign * 2, "").count(sign) == 1 and _marks_a_letter(start, sign, rest):
            place = word.start(2) - shape.count(sign * 2, 0, word.start(2))
            parts = (
                re.sub(f"{sign}({sign}?)", r"\1", part) if isinstance(part, str) else part
                for part in label.parts()
            )
            return Segment.of(parts), Accelerator(sign, rest[0], place)
    return label, None


def put_accelerator(label: Segment, accelerator: Accelerator) -> Segment:
    """Marks the same letter if the label has it, and else the first that a keyboard has."""
    sign, chosen = accelerator.sign, _best_place(label, accelerator)

    def doubled(start: int, end: int) -> list[str | Span]:
        parts = label.parts(start, end)
        return [part.replace(sign, sign * 2) if isinstance(part, str) else part for part in parts]

    if chosen is not None:
        return Segment.of([*doubled(0, chosen), sign, *doubled(chosen, len(label.text))])
    # Chinese and Japanese labels name the key in brackets.
    ending = _ENDING.search(label.text, label.spans[-1].end if label.spans else 0)
    assert ending is not None
    key = f"({sign}{accelerator.letter.upper()})"
    return Segment.of([*doubled(0, ending.start()), key, *doubled(ending.start(), len(label.text))])


def _marks_a_letter(start: str, sign: str, rest: str) -> bool:
    if not start:
        return True
    if not rest[0].islower():  # R&D and MAX_SIZE
        return False
    return sign == "&" or start[0].isupper() or len(start) < _SHORTEST_NAME_PART


def _best_place(label: Segment, accelerator: Accelerator) -> int | None:
    text = label.text
    in_spans = {place for span in label.spans for place in range(span.start, span.end)}
    letters = [
        place
        for place, letter in enumerate(text)
        if place not in in_spans and (letter.isupper() or letter.islower() or letter.isdecimal())
    ]

    def merit(place: int) -> tuple[bool, ...]:
        is_same = text[place].lower() == accelerator.letter.lower()
        starts_word = place == 0 or not text[place - 1].isalnum()
        return is_same, is_same and place == accelerator.place, text[place].isascii(), starts_word

    return max(letters, key=merit, default=None)
