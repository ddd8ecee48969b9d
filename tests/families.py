"""The settings that give a model the form of each published family."""

_T5 = {
    "norm": "pre",
    "norm_type": "rms",
    "norm_epsilon": 1e-6,
    "biases": "none",
    "positions": "relative",
}
_NLLB = {"norm": "pre", "biases": "all", "positions": "learned"}

FAMILIES = {
    "t5": _T5,
    "flan-t5": _T5 | {"feed_forward": "gated", "activation": "gelu_tanh", "output": "untied"},
    "nllb": _NLLB,
    "mbart": _NLLB | {"positions": "per_stack", "embedding_norm": "layer", "activation": "gelu"},
}
