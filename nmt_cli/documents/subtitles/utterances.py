"""Which lines of subtitles belong together: one speaker's lines in a cue, and across cues."""

import re
from dataclasses import dataclass

import regex

from nmt_cli.documents.subtitles.cues import Cue, Line

_MAX_PAUSE_SECONDS = 2.0  # No sentence goes on after a longer one.
_MAX_CUES = 6  # Automatic captions have no punctuation, and would be one sentence from end to end.
_DASH = r"[-‐–—](?![-\d])|>>|&gt;&gt;"
_NEW_SPEAKER = regex.compile(rf"{_DASH}|[(\[♪♫]|\p{{Lu}}[\p{{Lu}}\d .'-]{{1,30}}:")
# These lines stand by themselves: a sound in brackets, a sign in quotes, and a speaker's name.
_WHOLE_LINE = regex.compile(r"""[(\[].*[)\]]|["“].*["”]|\p{Lu}[\p{Lu}\d .'-]{1,30}:""")
_SENTENCE_END = regex.compile(r"""(?:[\p{STerm}…♪♫)\]–—-]|\A\P{L}*+)["'’”»]*\Z""")
_TITLE = re.compile(r"\b(?:Mr|Mrs|Ms|Dr|Prof|St)\.\Z")
_CAPITALISED = regex.compile(r"\p{Lu}\p{Ll}")
_STOP = regex.compile(r"\p{Term}")
_ELLIPSIS = r"(?:\.\.\.|…)"


@dataclass(eq=False)
class Utterance:
    """What one speaker says in one cue. The tags, dashes and notes at its ends stay in place."""

    cue: Cue
    lines: list[Line]
    before: str
    words: str  # Its lines are joined by LF.
    after: str


class Styles:
    """How a format writes its tags."""

    def __init__(self, tag: str) -> None:
        self.tag = re.compile(tag)
        self._before = regex.compile(rf"(?:{tag}|\s|{_DASH}|[♪♫])*+")
        self._after = regex.compile(rf"(?r)(?:{tag}|\s|[♪♫])*+")

    def bare(self, text: str) -> str:
        return self.tag.sub("", text).strip()

    def utterance(self, cue: Cue, lines: list[Line]) -> Utterance:
        # Italics that are closed and opened again for each line are one stretch.
        text = re.sub(r"</(\w)> *\n *<\1>", "\n", "\n".join(line.text for line in lines))
        start = self._before.match(text).end()
        end = self._after.match(text, start).start()
        for opening, closing in self.pairs(text).items():
            # A pair with one tag among the words belongs to the words.
            if opening[0] < start <= closing[0] < end:
                start = opening[0]
            elif start <= opening[0] < end <= closing[0]:
                end = closing[1]
        return Utterance(cue, lines, text[:start], text[start:end], text[end:])

    def pairs(self, text: str) -> dict[tuple[int, int], tuple[int, int]]:
        """Maps the place of each opening tag to that of its closing tag, the innermost first."""
        pairs: dict[tuple[int, int], tuple[int, int]] = {}
        open_tags: list[tuple[str, tuple[int, int]]] = []
        for tag in self.tag.finditer(text):
            name = re.match(r"<(/?)(b|c|font|i|lang|rt|ruby|s|u|v)\b", tag[0].lower())
            if name and not name[1]:
                open_tags.append((name[2], tag.span()))
            elif name and open_tags and open_tags[-1][0] == name[2]:
                pairs[open_tags.pop()[1]] = tag.span()
        return pairs


def sentences(cues: list[Cue], styles: Styles) -> list[list[Utterance]]:
    """Groups the utterances so that no sentence runs from one group into the next."""
    groups: list[list[Utterance]] = []
    for cue in cues:
        for lines in _turns(cue, styles):
            utterance = styles.utterance(cue, lines)
            if (
                groups
                and len(groups[-1]) < _MAX_CUES
                and _goes_on(groups[-1][-1], utterance, styles)
            ):
                _move_ellipses(groups[-1][-1], utterance)
                groups[-1].append(utterance)
            else:
                groups.append([utterance])
    return groups


def _turns(cue: Cue, styles: Styles) -> list[list[Line]]:
    turns: list[list[Line]] = []
    for line in cue.lines:
        last = turns[-1][-1] if turns else None
        is_new = "<v" in line.text or _NEW_SPEAKER.match(styles.bare(line.text))
        if last is None or is_new or last.number + 1 < line.number or _is_whole(last, styles):
            turns.append([])
        turns[-1].append(line)
    return turns


def _is_whole(line: Line, styles: Styles) -> bool:
    text = styles.bare(line.text)
    return not text or _WHOLE_LINE.fullmatch(text) is not None


def _goes_on(first: Utterance, second: Utterance, styles: Styles) -> bool:
    pause = second.cue.starts_at - first.cue.ends_at
    if first.cue is second.cue or pause > _MAX_PAUSE_SECONDS or not first.words or not second.words:
        return False
    # A word with a time of its own must stay in its cue, and two voices share no sentence.
    if re.search(r"<\d+:", first.words + second.words) or _voice(first) != _voice(second):
        return False
    if _NEW_SPEAKER.match(styles.bare(second.before + second.words)):
        return False
    end, start = styles.bare(first.words + first.after), styles.bare(second.words)
    if re.search(rf"{_ELLIPSIS}\Z", end):
        return re.sub(rf"\A{_ELLIPSIS} ?", "", start)[:1].islower()
    if _TITLE.search(end) or end.endswith(","):
        return True
    if _SENTENCE_END.search(end):
        return False
    # Songs and titles have no full stops. There a capital starts a sentence, and is no name.
    has_capital = _CAPITALISED.match(start) is not None
    return not has_capital or (first.before == second.before and bool(_STOP.search(start)))


def _voice(utterance: Utterance) -> list[str]:
    return re.findall(r"<v[ .][^>]*", utterance.before)


def _move_ellipses(first: Utterance, second: Utterance) -> None:
    """Dots that only say "to be continued" stay with their cues, and the model sees none."""
    if dots := re.search(rf"{_ELLIPSIS}\Z", first.words):
        first.words, first.after = first.words[: dots.start()], dots[0] + first.after
    if dots := re.match(rf"{_ELLIPSIS} ?", second.words):
        second.before, second.words = second.before + dots[0], second.words[dots.end() :]
