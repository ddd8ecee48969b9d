"""What the user sees: results on stdout, all else on stderr."""

import json
import shlex
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import click

from nmt_cli.callbacks import Reporter
from nmt_cli.config import METRICS

_LOG_INTERVAL = 30  # seconds between progress lines in a log
_SIGNIFICANCE = 0.05


class ConsoleReporter(Reporter):
    """Bars on a terminal, plain lines in a log."""

    def __init__(self, bars: bool = True) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._shows_progress = bars
        self._bar: Any = None
        self._task: _Task | None = None
        click.get_current_context().call_on_close(self._end_task)

    def note(self, message: str) -> None:
        with suppress(OSError):  # a log whose reader is gone must not end the work
            if self._bar is not None:
                self._bar.write(message, file=sys.stderr)
            else:
                click.echo(message, err=True)

    def warn(self, message: str) -> None:
        self.note(f"Warning: {message}")

    def progress(self, task: str, done: float, total: float | None, detail: str = "") -> None:
        if not self._shows_progress:
            return
        if total is not None and done >= total:
            self._end_task()
            return
        if self._task is None or self._task.name != task:
            self._end_task()
            self._task = _Task(task, done)
        if self._is_terminal:
            self._draw(task, done, total, detail)
        elif time.monotonic() - self._task.logged > _LOG_INTERVAL:
            self.note(self._task.line(done, total, detail))

    def _draw(self, task: str, done: float, total: float | None, detail: str) -> None:
        if self._bar is None:
            from tqdm import tqdm

            shape = "{desc} {percentage:3.0f}%|{bar}| {remaining} left" if total else "{desc} {n:,}"
            self._bar = tqdm(
                desc=task,
                total=total,
                initial=done,
                bar_format=shape + "{postfix}",
                leave=False,
                dynamic_ncols=True,
                smoothing=0,
            )
        self._bar.set_postfix_str(detail, refresh=False)
        self._bar.update(done - self._bar.n)

    def _end_task(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = self._task = None


@dataclass
class _Task:
    name: str
    first: float
    began: float = field(default_factory=time.monotonic)
    logged: float = field(default_factory=time.monotonic)

    def line(self, done: float, total: float | None, detail: str) -> str:
        self.logged = time.monotonic()
        parts = [f"{done / total:.0%}" if total else f"{done:,.0f}", detail]
        if total and done > self.first:
            left = (self.logged - self.began) * (total - done) / (done - self.first)
            parts.append(f"{left / 60:,.1f} minutes left")
        return f"{self.name}: {', '.join(filter(None, parts))}"


def suggest_next(*words: object) -> None:
    ConsoleReporter().note(f"Next: nmt {shlex.join(map(str, words))}")


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def print_table(rows: Iterable[Sequence[str]], header: Sequence[str] = ()) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, show_header=bool(header), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    for column in table.columns:
        column.overflow = "fold"
    # File names and users' text are not markup, and in a pipe no row is wrapped.
    width = None if sys.stdout.isatty() else 10_000
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


def print_scores(results: list[dict[str, Any]]) -> None:
    names = [name for name in METRICS if name in results[0]]
    is_paired = "bleu_ci" in results[0]
    header = ["output"]
    rows = [[result["name"]] for result in results]
    for name in names:
        header += [METRICS[name], "p"] if is_paired else [METRICS[name]]
        for row, result in zip(rows, results, strict=True):
            row += _paired_cells(result, name) if is_paired else [f"{result[name]:.2f}"]
    print_table(rows, header)
    if is_paired:
        click.echo(
            "95% intervals; p by paired bootstrap against the first output, "
            f"* below {_SIGNIFICANCE}"
        )
    for name in names:
        # Outputs in several languages may need different tokenizers. A mean has no signature.
        signatures = dict.fromkeys(result.get(f"{name}_signature") for result in results)
        for signature in filter(None, signatures):
            click.echo(f"{METRICS[name]} {signature}")


def _paired_cells(result: dict[str, Any], name: str) -> list[str]:
    score, p = f"{result[name]:.2f} ± {result[f'{name}_ci']:.2f}", result[f"{name}_p"]
    if p is None:  # the first output, which the others are compared with
        return [score, ""]
    return [score, f"{p:.3f}*" if p < _SIGNIFICANCE else f"{p:.3f}"]
