"""Translation speed and BLEU beside CTranslate2's int8: the same weights, text, beam and threads.

Both sides go from text to text, and take each line as it is. Ours has the model's own search.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from sacrebleu.metrics import BLEU

from benchmarks.common import base_model, generated_news, interleaved, processor
from benchmarks.peer import THREADINGS, Batching, Peer, choose_instructions, exported
from nmt_cli import import_model, kernels
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import find_model
from nmt_cli.config import DecodeConfig
from nmt_cli.decoding.backends.choice import describe_default
from nmt_cli.devices import keep_freed_memory
from nmt_cli.scoring.metrics import bleu_metric
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import read_lines
from nmt_cli.translation.translator import Translator

FORCED_LENGTH = 28  # about the mean of newstest2014's references

Translate = Callable[[list[str]], list[str]]


def main() -> None:
    given = parse_arguments()
    choose_instructions(given.avx2)
    if given.avx2:
        kernels.supported_instruction_sets = lambda: ["avx2"]
    keep_freed_memory()  # for the whole process, so CTranslate2 gains too
    torch.set_num_threads(given.threads)
    folder = model_folder(given)
    model = Model.load(folder).towards(given.languages)
    config = model.decode
    if given.forced_length or not (given.model or given.published):
        config = replace(config, min_length=FORCED_LENGTH, max_length=FORCED_LENGTH)
    lines = list(read_lines(given.source)) if given.source else generated_news(3000)
    lines = lines[:: given.every]
    print(f"{processor()}; {describe_default() if given.device == 'cpu' else given.device}")
    print(f"{folder}, {len(lines):,} lines, --threads {given.threads}")

    contenders = our_contenders(model, config, given)
    if find_spec("ctranslate2"):
        peer = Peer(exported(folder, given.work), model, config, given.device, given.threads)
        batching = peer.fastest(peer_choices(given), lines)
        print(f"CTranslate2 runs with {batching}")
        contenders["CTranslate2"] = partial(peer.translate, batching)
    else:
        print("CTranslate2 is not installed, so the last row is the baseline. Try --also fp32.")
    if given.one_at_a_time:
        contenders = {name: partial(line_by_line, each) for name, each in contenders.items()}
    compare(contenders, lines, model, config, given)


def model_folder(given: argparse.Namespace) -> Path:
    if given.model:
        return find_model(given.model)
    if given.published:
        folder = given.work / Path(given.published).name
        if not folder.exists():
            import_model(given.published, folder)
        return folder
    base_model(given.work / "base", given.vocabulary_corpus)
    return given.work / "base"


def our_contenders(
    model: Model, config: DecodeConfig, given: argparse.Namespace
) -> dict[str, Translate]:
    def load(precision: str, cuda_graphs: bool = False) -> partial[list[str]]:
        models = [model.with_record(decode=config)]
        translator = Translator(models, torch.device(given.device), precision, cuda_graphs)

        def translate(lines: list[str], **options: Any) -> list[str]:
            # CTranslate2 leaves OpenMP with the number of threads that it last used itself.
            torch.set_num_threads(given.threads)
            return translator.translate(lines, **options)

        return partial(translate, raw=True)

    default = load("auto")
    contenders: dict[str, Translate] = {"nmt": default}
    # The hypotheses of a random model are too alike for --fast to mean anything.
    if config.min_length != config.max_length:
        contenders["nmt --fast"] = partial(default, fast=True)
    if given.device != "cpu":
        contenders["nmt --cuda-graphs"] = load("auto", cuda_graphs=True)
    return contenders | {f"nmt --precision {each}": load(each) for each in given.also}


def peer_choices(given: argparse.Namespace) -> list[Batching]:
    if given.one_at_a_time:  # There is no second batch for another thread.
        return [Batching("within", 1)]
    has_choice = given.threads > 1 and given.device == "cpu"
    threadings = given.peer_threading if has_choice else ["within"]
    return [Batching(each, tokens) for each in threadings for tokens in given.peer_batch_tokens]


def line_by_line(translate: Translate, lines: list[str]) -> list[str]:
    return [translate([line])[0] for line in lines]


def compare(
    contenders: dict[str, Translate],
    lines: list[str],
    model: Model,
    config: DecodeConfig,
    given: argparse.Namespace,
) -> None:
    """Prints a row for each. Its speed is a multiple of the last one's, on the same lines."""
    outputs: dict[str, list[str]] = {}

    def run(name: str) -> None:
        outputs[name] = contenders[name](lines)

    for translate in contenders.values():
        translate(lines[:2])
    seconds = interleaved({name: partial(run, name) for name in contenders}, given.rounds)
    baseline = list(seconds.values())[-1]
    for name, texts in outputs.items():
        tokens = len(lines) * config.max_length
        if not tokens:
            tokens = sum(map(len, model.vocabulary.encode(texts, as_target=True)))
        row = f"{name:22} {seconds[name]:7.2f} s {tokens / seconds[name]:9,.0f} tokens/s"
        row += f" {baseline / seconds[name]:6.2f}x"
        if given.reference:
            references = list(read_lines(given.reference))[:: given.every]
            row += "   " + quality(texts, references, model.languages.target)
        print(row)


def quality(texts: list[str], references: list[str], language: str) -> str:
    usual = bleu_metric([references], language).corpus_score(texts, None)
    intl = BLEU(tokenize="intl").corpus_score(texts, [references])  # as T5's paper scores
    return f"BLEU {usual.score:.2f}, intl {intl.score:.2f}, length ratio {usual.ratio:.3f}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--published", metavar="NAME", help="a model on the hub, such as google-t5/t5-small")
    add("--model", type=Path, help="default: base with random weights and forced lengths")
    add("-l", "--languages", type=Languages.parse, default="en-de")
    add("--forced-length", action="store_true", help=f"write {FORCED_LENGTH} pieces a line")
    add("--source", type=Path, help="default: generated sentences")
    add("--reference", type=Path)
    add("--vocabulary-corpus", help="prefix of the text that base's pieces are learnt from")
    add("--every", type=int, default=1, help="take every Nth line")
    add("--one-at-a-time", action="store_true", help="make a call for each line")
    add("--avx2", action="store_true", help="keep both sides to AVX2")
    add("--also", nargs="*", default=[], help="further precisions of ours")
    tried = "CTranslate2 tries each on the same lines first, and runs with the fastest"
    add("--peer-batch-tokens", nargs="+", type=int, default=[128, 512, 2048], help=tried)
    add("--peer-threading", nargs="+", choices=THREADINGS, default=THREADINGS, help=tried)
    add("--threads", type=int, default=1)
    add("--device", default="cpu")
    add("--rounds", type=int, default=3)
    add("--work", type=Path, default=Path("runs/bench"))
    return parser.parse_args()


if __name__ == "__main__":
    main()
