"""Lines of plain text that are ICU messages, whose branches are each translated as a sentence."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

from nmt_cli.documents.messages.icu import BROKEN_CHOICE, CHOICE, IcuMessage
from nmt_cli.text.languages import Languages
from nmt_cli.text.segment import Segment
from nmt_cli.translation.memory import Memory
from nmt_cli.translation.records import TranslatedSegment

Translate = Callable[[Sequence[Segment]], list[list[TranslatedSegment]]]


def translate_with_choices(
    lines: Sequence[Segment], languages: Languages, memory: Memory | None, translate: Translate
) -> list[list[TranslatedSegment]]:
    """`translate` gives each segment's best translations, and so does this for each line."""
    messages: dict[int, IcuMessage] = {}
    broken = []
    for number, line in enumerate(lines):
        if CHOICE.search(line.text) and not (memory and memory.translate(line)):
            try:
                messages[number] = IcuMessage(line.text, languages)
            except SyntaxError:
                broken.append(number)
    # The branches come last, since a line's samples depend on its number.
    plain = [Segment("") if number in messages else line for number, line in enumerate(lines)]
    branches = [branch.segment for message in messages.values() for branch in message.branches]
    found = iter(translate([*plain, *branches]))
    results = list(islice(found, len(lines)))
    for number, message in messages.items():
        own = list(islice(found, len(message.branches)))
        results[number] = [
            _joined(message, [best[min(rank, len(best) - 1)] for best in own])
            for rank in range(max(map(len, own)))
        ]
    for number in broken:
        results[number] = [
            replace(each, warnings=(BROKEN_CHOICE, *each.warnings)) for each in results[number]
        ]
    return results


def _joined(message: IcuMessage, branches: Sequence[TranslatedSegment]) -> TranslatedSegment:
    warnings = [warning for branch in message.branches for warning in branch.warnings]
    warnings += [warning for branch in branches for warning in branch.warnings]
    return TranslatedSegment(
        Segment(message.write([branch.target for branch in branches])),
        sum(branch.score for branch in branches),
        tuple(dict.fromkeys(warnings)),
        confidence=min(branch.confidence for branch in branches),
        is_from_memory=all(branch.is_from_memory for branch in branches),
    )
