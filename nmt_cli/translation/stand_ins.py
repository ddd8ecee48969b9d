"""What a model sees in the place of spans and literals, and how its copies of them are read.

A model that was taught the placeholder tokens gets those. Any other model gets short codes and
numbers, which it has learnt to copy from its ordinary training, and it gets no tags.
"""

import html
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, cycle

from nmt_cli.text.placeholder_tokens import LONE_TOKENS, SLOTS, TOKEN, single_spaced
from nmt_cli.text.segment import Kind, Span
from nmt_cli.translation.literals import Literal
from nmt_cli.translation.records import Output, Sentence, StandIn

# What looks like this is filled with a number, and a number in its place gets the right grammar.
_COUNTS = re.compile(
    r"""
      ^\W?\d[\d.,]*\W*\w{0,3}$                             # 37, $19.99, 25 kg
    | ^%\S*[diuf]$ | ^\W*[#n]\W*$                          # %d, %1$.2f, {n}, ICU's #
    | ((?<![a-z])(count|num|number|total)|Count)(?![a-z])  # {count}, {fileCount}, not {account}
    """,
    re.VERBOSE,
)


def token_stand_ins(
    sentence: Sentence, literals: Mapping[Literal, str], with_pairs: bool
) -> list[StandIn]:
    """Gives placeholder tokens to the spans, and to the literals, which map to their final text."""
    pairs = sum(span.opens for span in sentence.tokens)
    with_pairs = with_pairs and pairs <= SLOTS  # Two pairs with one token could swap unseen.
    lone_tokens = cycle(LONE_TOKENS)
    stand_ins = []
    for place in _places(sentence, literals):
        if place.span is None or place.span.partner is None:
            place = place._replace(shown=next(lone_tokens))
        elif with_pairs:
            place = place._replace(shown=place.restored)
        stand_ins.append(place)
    return stand_ins


def copyable_stand_ins(
    sentence: Sentence, literals: Mapping[Literal, str], other_style: bool
) -> list[StandIn]:
    """Gives each placeholder and literal a code or a number that the sentence does not hold."""
    text = sentence.text
    codes = _absent((f"X{number}" for number in count(1)), text)
    numbers = _absent((str(number) for number in count(71, 6)), text)
    stand_ins = []
    for place in _places(sentence, literals):
        span = place.span
        if span is None or span.kind == Kind.PLACEHOLDER:
            meaning = span.text if span else place.restored
            neighbours = text[place.start - 1 : place.start] + text[place.end : place.end + 1]
            is_number = bool(_COUNTS.search(meaning)) != other_style
            stands_alone = not re.search(rf"\w|{TOKEN.pattern}", neighbours)
            example = span.example if span and not other_style else None
            character = html.unescape(meaning)
            if len(character) == 1 < len(meaning) and character in "&\"'" and not other_style:
                shown = character if character not in text else next(codes)
            elif stands_alone and example is not None and str(example) not in text:
                shown = str(example)
            elif stands_alone and is_number:
                shown = next(numbers)
            else:
                shown = next(codes)
            place = place._replace(shown=shown)
        stand_ins.append(place)
    return stand_ins


def with_stand_ins(sentence: Sentence) -> str:
    """Returns the text that the model gets."""
    if not sentence.stand_ins:
        return sentence.text
    text, done = "", 0
    for stand_in in sentence.stand_ins:
        text += sentence.text[done : stand_in.start]
        done, shown = stand_in.end, stand_in.shown
        # A code that ran into a word or a number would not be known again.
        if shown.isalnum() and text[-1:].isalnum() and text[-1].isascii():
            shown = " " + shown
        if shown.strip().isalnum() and sentence.text[done : done + 1].isdigit():
            shown += " "
        text += shown
    return single_spaced(text + sentence.text[done:])


def read_stand_ins(output: Output, stand_ins: Sequence[StandIn]) -> None:
    """Puts tokens and literals in the place of their stand-ins, and notes which came back.

    Where several have one token, they are taken in the order in which they are given.
    """
    waiting: dict[str, deque[StandIn]] = defaultdict(deque)
    for stand_in in stand_ins:
        if stand_in.shown:
            waiting[stand_in.shown].append(stand_in)

    def restored(match: re.Match[str]) -> str:
        if not waiting[match[0]]:
            output.has_surplus = True
            return ""
        stand_in = waiting[match[0]].popleft()
        output.carried.append(stand_in)
        return stand_in.restored

    patterns = [rf"(?<!\d){shown}(?!\d)" if shown.isdigit() else _ended(shown) for shown in waiting]
    output.text = single_spaced(re.sub("|".join([*patterns, TOKEN.pattern]), restored, output.text))


def _ended(shown: str) -> str:
    return rf"{shown}(?!\d)" if shown[-1].isdigit() else re.escape(shown)


def _places(sentence: Sentence, literals: Mapping[Literal, str]) -> list[StandIn]:
    """Lists the spans and the literals in order, as stand-ins that show nothing yet."""
    spans: Iterator[Span] = iter(sentence.tokens)
    places = [
        StandIn(*token.span(), token[0], next(spans)) for token in TOKEN.finditer(sentence.text)
    ]
    places += [StandIn(literal.start, literal.end, text) for literal, text in literals.items()]
    return sorted(places, key=lambda place: place.start)


def _absent(names: Iterator[str], text: str) -> Iterator[str]:
    return (name for name in names if name not in text)
