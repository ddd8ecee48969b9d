"""SRT and WebVTT. A sentence is translated whole, and shared out among its cues and lines."""

import html
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping

from nmt_cli.documents.document import Document, Target, Unit
from nmt_cli.documents.input_file import MAX_NESTING, InputFile
from nmt_cli.documents.passages import Parts, keeps_its_source, on_one_line
from nmt_cli.documents.splicing import Edit, line_end_of, splice
from nmt_cli.documents.subtitles.cues import Cue, srt_cues, vtt_cues
from nmt_cli.documents.subtitles.sharing import share_out
from nmt_cli.documents.subtitles.utterances import Styles, Utterance, sentences
from nmt_cli.text.languages import Languages
from nmt_cli.text.segment import Kind, Segment, SegmentBuilder, Span
from nmt_cli.text.words import has_letter


class _Subtitles(Document):
    _styles: Styles

    def __init__(self, file: InputFile, languages: Languages) -> None:
        super().__init__(file, languages)
        self._text = file.text()
        self._line_end = line_end_of(self._text)
        self._utterances: dict[Unit, list[Utterance]] = {}
        for group in sentences(self._cues(), self._styles):
            if any(has_letter(self._plain(utterance.words)) for utterance in group):
                self.units.append(Unit(self._segment(group), group[0].cue.place))
                self._utterances[self.units[-1]] = group

    @abstractmethod
    def _cues(self) -> list[Cue]: ...

    @abstractmethod
    def _decoded(self, source: str) -> str: ...

    @abstractmethod
    def _escaped(self, text: str) -> str: ...

    def _plain(self, source: str) -> str:
        return self._decoded(self._styles.bare(source))

    def _segment(self, group: list[Utterance]) -> Segment:
        builder = SegmentBuilder()
        for utterance in group:
            if utterance is not group[0]:
                builder.add_text(" ")
            source = re.sub(r"[ \t\n]+", " ", utterance.words)
            pairs = self._styles.pairs(source)
            closing, done, depth = set(pairs.values()), 0, 0
            for tag in self._styles.tag.finditer(source):
                builder.add_text(self._decoded(source[done : tag.start()]))
                if tag.span() in pairs:
                    builder.open_tag(tag[0])
                    depth += 1
                elif tag.span() in closing:
                    builder.close_tag(tag[0])
                    depth -= 1
                else:
                    builder.add_span(Kind.TAG, tag[0])
                if depth > MAX_NESTING:
                    raise self.file.too_deep(utterance.lines[0].number)
                done = tag.end()
            builder.add_text(self._decoded(source[done:]))
        return builder.build()

    def write(self, targets: Mapping[Unit, Target]) -> bytes:
        edits: list[Edit] = []
        for unit, group in self._utterances.items():
            if not keeps_its_source(unit.segment, targets[unit].segment):
                edits += self._edits(group, targets[unit].segment)
        return self.file.encode(splice(self._text, edits))

    def _edits(self, group: list[Utterance], target: Segment) -> Iterator[Edit]:
        parts = [on_one_line(p) if isinstance(p, str) else p for p in target.parts()]
        shares = _with_whole_pairs(share_out(parts, [self._plain(u.words) for u in group]))
        # A cue cannot be empty. If the words run out, the last of them stay on the screen.
        shares += [shares[-1]] * (len(group) - len(shares))
        for utterance, share in zip(group, shares, strict=True):
            sources = [self._plain(line) for line in utterance.words.split("\n")]
            words = "\n".join(self._line(line) for line in share_out(share, sources))
            text = _without_arrows(utterance.before + words + utterance.after)
            first, last = utterance.lines[0], utterance.lines[-1]
            yield Edit(first.start, last.start + len(last.text), text.replace("\n", self._line_end))

    def _line(self, parts: Parts) -> str:
        return "".join(self._escaped(p) if isinstance(p, str) else p.text for p in parts).strip()


class SrtDocument(_Subtitles):
    _styles = Styles(r"</?[A-Za-z][^<>\n]*>|\{(?:\\|[A-Za-z]:)[^{}\n]*\}|\\[Nh]")

    def _cues(self) -> list[Cue]:
        return srt_cues(self.file, self._text)

    def _decoded(self, source: str) -> str:
        return source

    def _escaped(self, text: str) -> str:
        """SRT has no escapes. What a player would take for markup gets signs that look alike."""
        text = re.sub(r"<(?=[/A-Za-z]|\Z)([^<>]*)(>?)", _in_angle_quotes, text)
        text = re.sub(r"\{(?=\\|[A-Za-z]:)", "｛", text)
        return re.sub(r"\\(?=[Nh])", "⧵", text)


class VttDocument(_Subtitles):
    _styles = Styles(r"</?\w[^<>\n]*>")

    def _cues(self) -> list[Cue]:
        return vtt_cues(self.file, self._text)

    def _decoded(self, source: str) -> str:
        return html.unescape(source)

    def _escaped(self, text: str) -> str:
        return html.escape(text, quote=False).replace("\xa0", "&nbsp;")


def _in_angle_quotes(tag: re.Match[str]) -> str:
    return f"‹{tag[1]}›" if tag[2] else f"‹{tag[1]}"


def _without_arrows(text: str) -> str:
    """A line with an arrow would be read as the times of another cue."""
    return re.sub(r"(?<!-)-+>", "→", text)


def _with_whole_pairs(shares: list[Parts]) -> list[Parts]:
    """A style ends with its cue, so a pair that was cut is closed there, and opened again."""
    result: list[Parts] = []
    open_tags: list[Span] = []
    for share in shares:
        whole: Parts = [*open_tags, *share]
        for part in share:
            if isinstance(part, Span) and part.opens:
                open_tags.append(part)
            elif isinstance(part, Span) and part.closes:
                open_tags.pop()
        if open_tags and isinstance(whole[-1], str):
            whole[-1] = whole[-1].rstrip()
        result.append(whole + [tag.partner for tag in reversed(open_tags) if tag.partner])
    return result
