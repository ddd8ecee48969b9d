"""The seam at which a server decides when sentences are translated, and beside which others."""

from collections.abc import Callable, Hashable, Sequence

from nmt_cli.translation.records import Sentence

# Takes sentences through all the stages between split and join. None depends on another.
Work = Callable[[Sequence[Sentence]], None]

# Returns once the work has been done on each sentence, in whatever groups and order. Its second
# argument is the kind of the work: two works of equal kinds can take each other's sentences.
Schedule = Callable[[Work, Hashable, Sequence[Sentence]], None]


def all_at_once(work: Work, kind: Hashable, sentences: Sequence[Sentence]) -> None:
    work(sentences)
