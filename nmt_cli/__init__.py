"""Train and run the Transformer of "Attention Is All You Need" for translation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nmt_cli.api import (
        average_checkpoints,
        export_model,
        import_model,
        preprocess,
        run,
        score,
        train,
    )
    from nmt_cli.callbacks import Reporter
    from nmt_cli.errors import NmtError
    from nmt_cli.translation.translator import Likelihood, Translation, Translator

__version__ = "0.1.0"
__all__ = [
    "Likelihood",
    "NmtError",
    "Reporter",
    "Translation",
    "Translator",
    "average_checkpoints",
    "export_model",
    "import_model",
    "preprocess",
    "run",
    "score",
    "train",
]
_HOMES = {"NmtError": "errors", "Reporter": "callbacks"}
_HOMES |= dict.fromkeys(("Likelihood", "Translation", "Translator"), "translation.translator")


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `nmt --help` and `nmt score` never wait for torch."""
    if name not in __all__:
        raise AttributeError(f"module 'nmt_cli' has no attribute '{name}'")
    return getattr(import_module(f"nmt_cli.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
