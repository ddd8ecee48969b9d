"""The `nmt` command."""

import errno
import sys
from typing import Any

import click

from nmt_cli import __version__
from nmt_cli.cli.average_checkpoints import average_checkpoints
from nmt_cli.cli.batch_by_length import batch_by_length
from nmt_cli.cli.console import ConsoleReporter
from nmt_cli.cli.demo import demo
from nmt_cli.cli.export import export
from nmt_cli.cli.import_model import import_model
from nmt_cli.cli.info import info
from nmt_cli.cli.preprocess import preprocess
from nmt_cli.cli.report import report
from nmt_cli.cli.rescore import rescore
from nmt_cli.cli.run import run
from nmt_cli.cli.score import score
from nmt_cli.cli.serve import serve
from nmt_cli.cli.streams import drop_unwritable_output, prepare_streams
from nmt_cli.cli.train import train
from nmt_cli.cli.translate import translate
from nmt_cli.errors import NmtError, OptionError, ResumableError, SavedInterrupt, describe


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of the work

    def main(self, *arguments: Any, **options: Any) -> Any:
        prepare_streams()
        try:
            return super().main(*arguments, **options)
        except OSError as error:  # from printing --help, which comes before `invoke`
            _explained(error).show()
            sys.exit(1)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SavedInterrupt as error:
            ConsoleReporter().note(_message(error, ctx))
            ctx.exit(1)
        except OptionError as error:
            raise click.UsageError(str(error)) from error
        except NmtError as error:
            raise click.ClickException(_message(error, ctx)) from error
        except BrokenPipeError:  # the reader has all that it wants, as under `| head`
            drop_unwritable_output()
            ctx.exit(0)
        except OSError as error:
            raise _explained(error) from error


def _message(error: BaseException, context: click.Context) -> str:
    if isinstance(error, ResumableError | SavedInterrupt) and context.meta.get("force"):
        return f"{error}\nLeave out --force then, or it starts anew."
    return str(error)


def _explained(error: OSError) -> click.ClickException:
    drop_unwritable_output()
    if error.errno == errno.EBADF:  # input that cannot be read has a message of its own
        return click.ClickException("Standard output is closed, so the result cannot be printed.")
    return click.ClickException(describe(error))


@click.group(
    cls=_Commands,
    commands=[
        run,
        demo,
        preprocess,
        batch_by_length,
        train,
        average_checkpoints,
        translate,
        score,
        rescore,
        report,
        info,
        import_model,
        export,
        serve,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="\b\nExample:\n  nmt run -l en-de --train corpus/train --minutes 10 -o en-de",
)
@click.version_option(__version__, prog_name="nmt")
def main() -> None:
    """Train and run the Transformer of "Attention Is All You Need" for translation."""
