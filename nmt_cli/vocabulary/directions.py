"""Which languages a model translates between, and the pieces that ask it for each direction."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from nmt_cli.errors import NmtError
from nmt_cli.text.language_codes import closest_code, is_language_group
from nmt_cli.text.languages import Languages, listed

_MOST_LISTED = 12  # directions in a message; beyond that, it lists their languages


@dataclass(frozen=True)
class Prompt:
    """The names of the pieces that ask for a direction."""

    before_source: tuple[str, ...] = ()
    forced: tuple[str, ...] = ()  # at the start of the target


NO_PROMPT = Prompt()


@dataclass(frozen=True)
class Direction:
    languages: Languages
    prompt: Prompt = NO_PROMPT


@dataclass(frozen=True)
class DirectionGroup:
    """From each source to each target, so that 200 languages need no 40,000 entries.

    A direction's prompt is that of its source, followed by that of its target.
    """

    sources: dict[str, Prompt]
    targets: dict[str, Prompt]

    def direction(self, source: str, target: str) -> Direction:
        first, second = self.sources[source], self.targets[target]
        prompt = Prompt(first.before_source + second.before_source, first.forced + second.forced)
        return Direction(Languages(source, target), prompt)

    def closest(self, wanted: Languages) -> Direction | None:
        source = closest_code(wanted.source, self.sources)
        target = closest_code(wanted.target, self.targets)
        if target and source:
            return self.direction(source, target)
        # A model for a whole group of languages finds out by itself which one it is reading.
        group = next(filter(is_language_group, self.sources), None)
        if target and group and not source:
            prompt = self.direction(group, target).prompt
            return Direction(Languages(wanted.source, target), prompt)
        return None


@dataclass(frozen=True)
class Directions:
    """Iterating gives every pair of languages. Where groups overlap, the first one counts."""

    groups: tuple[DirectionGroup, ...]
    default: Languages | None = None  # what the model translates if nobody chooses

    def __post_init__(self) -> None:
        if next(iter(self), None) is None:
            raise ValueError("a model needs at least one direction")

    @staticmethod
    def of(directions: Iterable[Direction]) -> "Directions":
        groups = (
            DirectionGroup({each.languages.source: NO_PROMPT}, {each.languages.target: each.prompt})
            for each in directions
        )
        return Directions(tuple(groups))

    @staticmethod
    def only(languages: Languages) -> "Directions":
        """One direction, which needs no prompt."""
        return Directions.of([Direction(languages)])

    @staticmethod
    def for_training(wanted: Sequence[Languages]) -> "Directions":
        """Returns the directions of a new model. Of several, each gets its target's tag."""
        if len(wanted) == 1:
            return Directions.only(wanted[0])
        return Directions.of(Direction(each, Prompt(_tag(each.target))) for each in wanted)

    def tuned_for(self, wanted: Sequence[Languages]) -> "Directions":
        """Returns the directions of a model that is fine-tuned. A single one becomes its default.

        A language that it lacks gets a tag, in the place where its other languages have theirs.
        """
        if not self.pieces():
            # Without prompts, nothing would tell its old directions from the new ones. One that is
            # trained further can do without a tag, and so starts out as good as it was.
            tagged = Directions.for_training(wanted)
            kept = next(filter(self.find, wanted), None)
            return Directions.of(
                Direction(each) if each == kept else tagged.choose(each) for each in wanted
            )
        new = [self._group_for(languages) for languages in wanted if not self.find(languages)]
        tuned = Directions((*self.groups, *new))
        if len(wanted) == 1:
            return replace(tuned, default=tuned.choose(wanted[0]).languages)
        for first, second in combinations(wanted, 2):
            if (direction := tuned.choose(first)) == tuned.choose(second):
                raise NmtError(
                    f"To this model, {first} and {second} are both {direction.languages}. "
                    "Fine-tune it for one of them."
                )
        return tuned

    def _group_for(self, languages: Languages) -> DirectionGroup:
        source = _prompt_like(languages.source, [group.sources for group in self.groups])
        target = _prompt_like(languages.target, [group.targets for group in self.groups])
        return DirectionGroup({languages.source: source}, {languages.target: target})

    def __iter__(self) -> Iterator[Languages]:
        seen = set()
        for group in self.groups:
            for source in group.sources:
                for target in group.targets:
                    languages = Languages(source, target)
                    if self._is_offered(languages) and languages not in seen:
                        seen.add(languages)
                        yield languages

    def _is_offered(self, languages: Languages) -> bool:
        """Only a model that was published as such, as opus-mt-de-de was, keeps the language."""
        return languages.source != languages.target or languages == self.default

    def find(self, wanted: Languages) -> Direction | None:
        """Any code of a language will do: de, deu or deu_Latn."""
        closest = (group.closest(wanted) for group in self.groups)
        found = [each for each in closest if each and self._is_offered(each.languages)]

        def exact_codes(direction: Direction) -> int:
            return sum(a == b for a, b in zip(direction.languages, wanted, strict=True))

        return max(found, key=exact_codes, default=None)

    def choose(self, wanted: Languages | None = None) -> Direction:
        """The direction that a user named, or else the one that needs no naming."""
        wanted = wanted or self.implied()
        if wanted is None:
            raise NmtError(
                f"The model translates {self.describe()}.\n"
                f"Choose a direction, such as -l {self.example()} (in Python, languages=)."
            )
        if direction := self.find(wanted):
            return direction
        raise NmtError(f"The model does not translate {wanted}. It translates {self.describe()}.")

    def has_prompt_of(self, direction: Direction) -> bool:
        return self.choose(direction.languages).prompt == direction.prompt

    def implied(self) -> Languages | None:
        """The default direction, or the only one."""
        pairs = iter(self)
        first, second = next(pairs), next(pairs, None)
        return self.default or (None if second else first)

    def example(self) -> Languages:
        """A direction to show in advice."""
        familiar = self.find(Languages("en", "de"))
        return familiar.languages if familiar else next(iter(self))

    def describe(self) -> str:
        pairs = list(self)
        if len(pairs) <= _MOST_LISTED:
            return listed(pairs)
        sources, targets = (", ".join(sorted(set(side))) for side in zip(*pairs, strict=True))
        return f"between {sources}" if sources == targets else f"from {sources} into {targets}"

    def pieces(self) -> set[str]:
        """Every piece that some prompt holds."""
        sides = [side for group in self.groups for side in (group.sources, group.targets)]
        prompts = [prompt for side in sides for prompt in side.values()]
        return {piece for prompt in prompts for piece in prompt.before_source + prompt.forced}


def _tag(language: str) -> tuple[str]:
    return (f">>{language}<<",)


def _prompt_like(language: str, sides: list[dict[str, Prompt]]) -> Prompt:
    """Returns the prompt that `language` has on these sides, or makes one like the others'."""
    for prompts in sides:
        if code := closest_code(language, prompts):
            return prompts[code]
    others = [prompt for prompts in sides for prompt in prompts.values()]
    tag = _tag(language)
    return Prompt(
        before_source=tag if any(prompt.before_source for prompt in others) else (),
        forced=tag if any(prompt.forced for prompt in others) else (),
    )
