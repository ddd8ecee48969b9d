"""Train and run the Transformer of "Attention Is All You Need" for translation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nmt_cli.api import average_checkpoints, preprocess, score, train
    from nmt_cli.errors import NmtError
    from nmt_cli.reporter import Reporter
    from nmt_cli.translation.translator import Likelihood, Translation, Translator

__version__ = "0.1.0"
__all__ = [
    "Likelihood",
    "NmtError",
    "Reporter",
    "Translation",
    "Translator",
    "average_checkpoints",
    "preprocess",
    "score",
    "train",
]


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `nmt --help` and `nmt score` never wait for torch."""
    if name in __all__:
        for module in ("api", "translation.translator"):
            if hasattr(found := import_module(f"nmt_cli.{module}"), name):
                return getattr(found, name)
    raise AttributeError(f"module 'nmt_cli' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
