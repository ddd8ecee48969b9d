"""How a line's translation or likelihood is written: as text, in columns, or as JSON."""

import json
from typing import Any

from nmt_cli.translation.translator import Likelihood, Translation


def as_json(result: Translation) -> str:
    return json.dumps(result, ensure_ascii=False, default=_fields)


def as_text(result: Translation, line_number: int) -> str:
    """The text comes last, since it may hold tabs itself."""
    rows = []
    for each in result.n_best or [result]:
        columns = [str(line_number), f"{each.score:.4f}"] if result.n_best else []
        if each.alignment is not None:
            columns.append(" ".join(f"{source}-{target}" for source, target in each.alignment))
        rows.append("\t".join([*columns, each.text]))
    return "\n".join(rows)


def likelihood_as_json(likelihood: Likelihood | None, line_number: int) -> str:
    """None stands for a pair that is too long for the model."""
    fields = vars(likelihood) if likelihood else dict.fromkeys(Likelihood.__annotations__)
    return json.dumps({"line": line_number, **fields})


def likelihood_as_text(likelihood: Likelihood | None, line_number: int) -> str:
    if likelihood is None:
        return f"{line_number}\t-inf\t1"
    return f"{line_number}\t{likelihood.log_prob:.4f}\t{likelihood.pieces}"


def _fields(result: Translation) -> dict[str, Any]:
    """What was not asked for is left out, but a warning's key is always there."""
    fields = vars(result)
    return {name: fields[name] for name in fields if fields[name] is not None or name == "warning"}
