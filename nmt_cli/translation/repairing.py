"""The repair stage: further tries at the sentences that failed the check."""

from collections.abc import Sequence

from nmt_cli.decoding.engine import SearchSettings
from nmt_cli.text.placeholder_tokens import TOKEN
from nmt_cli.text.words import has_letter
from nmt_cli.translation.checking import carries_stand_ins, check, lost_literals
from nmt_cli.translation.literals import Literal, Literals, without_literals
from nmt_cli.translation.records import Output, Sentence
from nmt_cli.translation.searching import Searcher
from nmt_cli.translation.stand_ins import copyable_stand_ins, token_stand_ins


class Repairer:
    """`knows_tokens` says whether the model was taught the placeholder tokens."""

    def __init__(self, searcher: Searcher, literals: Literals, knows_tokens: bool) -> None:
        self._searcher, self._literals, self._knows_tokens = searcher, literals, knows_tokens

    def choose_stand_ins(
        self, sentence: Sentence, literals: Sequence[Literal] = (), second_choice: bool = False
    ) -> bool:
        """Gives stand-ins to the spans and to these literals, and tells if any of them is new."""
        before = sentence.stand_ins
        texts = {literal: self._literals.in_target_language(literal) for literal in literals}
        if self._knows_tokens:
            sentence.stand_ins = token_stand_ins(sentence, texts, with_pairs=not second_choice)
        else:
            sentence.stand_ins = copyable_stand_ins(sentence, texts, other_style=second_choice)
        return sentence.stand_ins != before

    def repair(self, failed: Sequence[Sentence], settings: SearchSettings) -> None:
        """Each try changes more of the model's input, and is made only where the last failed."""
        failed = [sentence for sentence in failed if not _copy_if_wordless(sentence, settings)]

        # Another hypothesis in the beam may have what the best one lost.
        narrow = [each for each in failed if not each.has_whole_beam and not settings.sampling]
        failed = self._try(narrow, failed, settings)

        # The lost literals get stand-ins. If stand-ins were lost, they get other ones.
        changed = [sentence for sentence in failed if self._stand_in_for_lost(sentence)]
        failed = self._try(changed, failed, settings)

        # All literals get stand-ins.
        changed = [each for each in failed if self.choose_stand_ins(each, each.literals, True)]
        failed = self._try(changed, failed, settings)

        # What is still missing is left to be placed by attention, with a warning.
        for sentence in failed:
            fullest = sorted(sentence.outputs, key=lambda output: -len(output.carried))
            sentence.outputs = [
                each for each in sentence.outputs if each in fullest[: settings.n_best]
            ]

    def _try(
        self, chosen: Sequence[Sentence], failed: Sequence[Sentence], settings: SearchSettings
    ) -> list[Sentence]:
        """Searches for the chosen sentences, and returns all that still fail."""
        self._searcher.search(chosen, settings, whole_beam=True)
        mended = {sentence for sentence in chosen if check(sentence, self._literals, settings)}
        return [sentence for sentence in failed if sentence not in mended]

    def _stand_in_for_lost(self, sentence: Sentence) -> bool:
        sound = [output for output in sentence.outputs if carries_stand_ins(output, sentence)]
        lost = lost_literals((sound or sentence.outputs)[0], sentence, self._literals)
        # Of two equal numbers, nothing says which one was lost.
        texts = {literal.text for literal in lost}
        chosen = [literal for literal in sentence.literals if literal.text in texts]
        return self.choose_stand_ins(sentence, chosen, second_choice=not sound or not lost)


def _copy_if_wordless(sentence: Sentence, settings: SearchSettings) -> bool:
    """A sentence of nothing but literals, such as a file's name, is its own translation."""
    rest = without_literals(sentence.text, sentence.literals)
    if has_letter(rest) or TOKEN.search(rest):
        return False
    count = settings.n_best if settings.sampling else 1
    sentence.outputs = [Output(sentence.written, 0.0) for _ in range(count)]
    return True
