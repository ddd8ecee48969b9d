"""A published T5 on a test set: our int8 and fp32 beside CTranslate2's int8, lines as they are.

CTranslate2 converts the published files itself, so the two sides share no code. The search is the
published one, a beam of 4 with an alpha of 0.6, but CTranslate2's only length penalty is `power`.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from sacrebleu.metrics import BLEU

from benchmarks.common import processor
from nmt_cli.convert.importing import import_model
from nmt_cli.devices import keep_freed_memory
from nmt_cli.text.lines import read_lines
from nmt_cli.translation.translator import Translator

ENGINES = ("int8", "fp32", "ctranslate2")
PROMPT = "translate English to German: "
Translate = Callable[[list[str]], list[str]]


def ours(name: str, folder: Path, precision: str, alpha: float, penalty: Any) -> Translate:
    import_model(name, folder)
    translator = Translator.load(folder, languages="en-de", device="cpu", precision=precision)
    return lambda lines: translator.translate(lines, raw=True, alpha=alpha, length_penalty=penalty)


def ctranslate2_int8(name: str, folder: Path, alpha: float) -> Translate:
    import ctranslate2
    from transformers import AutoTokenizer

    ctranslate2.converters.TransformersConverter(name).convert(str(folder), quantization="int8")
    translator = ctranslate2.Translator(str(folder), compute_type="int8", intra_threads=1)
    tokenizer = AutoTokenizer.from_pretrained(name)

    def translate(lines: list[str]) -> list[str]:
        sources = [tokenizer.convert_ids_to_tokens(tokenizer.encode(PROMPT + s)) for s in lines]
        found = translator.translate_batch(
            sources, beam_size=4, length_penalty=alpha, max_batch_size=32
        )
        outputs = (tokenizer.convert_tokens_to_ids(each.hypotheses[0]) for each in found)
        return [tokenizer.decode(ids, skip_special_tokens=True) for ids in outputs]

    return translate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test_set", help="a prefix: newstest2014 for newstest2014.en and .de")
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=ENGINES)
    parser.add_argument("--every", type=int, default=1, help="take every Nth sentence")
    parser.add_argument("--alpha", type=float, default=0.6)
    parser.add_argument("--length-penalty", choices=["gnmt", "power"], default="gnmt", help="ours")
    given = parser.parse_args()
    keep_freed_memory()
    torch.set_num_threads(1)
    sources, references = (
        list(read_lines(Path(f"{given.test_set}.{side}")))[:: given.every] for side in ("en", "de")
    )
    print(f"{processor()}, one thread, {len(sources):,} lines")
    print(f"{'':12} {'BLEU':>6} {'intl':>6} {'length':>7} {'CPU s':>6}")
    for engine in given.engines:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary, "model")
            if engine == "ctranslate2":
                translate = ctranslate2_int8(given.model, folder, given.alpha)
            else:
                translate = ours(given.model, folder, engine, given.alpha, given.length_penalty)
            began = time.process_time()
            outputs = translate(sources)
            seconds = time.process_time() - began
        usual, intl = (
            BLEU(tokenize=tokenizer).corpus_score(outputs, [references])
            for tokenizer in ("13a", "intl")
        )
        scores = f"{usual.score:6.2f} {intl.score:6.2f} {usual.ratio:7.3f}"
        print(f"{engine:12} {scores} {seconds:6.0f}", flush=True)


if __name__ == "__main__":
    main()
