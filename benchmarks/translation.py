"""Translation speed beside CTranslate2, with the same weights, text, search settings and threads.

Both sides go from text to text. Each is given the best of several batch sizes.
"""

import argparse
import os
import tempfile
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import torch

from benchmarks.common import base_model, generated_news, interleaved, processor
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import find_model
from nmt_cli.config import DecodeConfig
from nmt_cli.convert.ctranslate2 import export_ctranslate2
from nmt_cli.decoding.search import EXTRA_LENGTH
from nmt_cli.devices import keep_freed_memory
from nmt_cli.scoring.metrics import bleu_metric
from nmt_cli.text.lines import read_lines
from nmt_cli.translation.translator import Translator

FORCED_LENGTH = 28  # about the mean of newstest2014's references


class Peer:
    def __init__(self, model: Model, config: DecodeConfig, device: str, threads: int) -> None:
        import ctranslate2

        self.vocabulary, self.config = model.vocabulary, config
        compute_type = "int8" if device == "cpu" else "float16"
        with tempfile.TemporaryDirectory() as folder:
            export_ctranslate2(model, Path(folder))
            load = partial(ctranslate2.Translator, folder, device, compute_type=compute_type)
            self.engines = {"threads within a batch": load(intra_threads=threads)}
            if threads > 1 and device == "cpu":
                self.engines["a batch per thread"] = load(inter_threads=threads, intra_threads=1)

    def translate(self, engine: str, batch_size: int, lines: list[str]) -> list[str]:
        sources = [self.vocabulary.pieces(ids) for ids in self.vocabulary.encode(lines)]
        results = self.engines[engine].translate_batch(
            sources,
            max_batch_size=batch_size,
            beam_size=self.config.beam_size,
            length_penalty=self.config.alpha,
            min_decoding_length=self.config.min_length,
            max_decoding_length=self.config.max_length or max(map(len, sources)) + EXTRA_LENGTH,
        )
        return ["".join(result.hypotheses[0]).replace("▁", " ").strip() for result in results]

    def tuned(self, lines: list[str], batch_sizes: list[int]) -> partial[list[str]]:
        # One sentence at a time means that there is no second batch for another thread.
        engines = list(self.engines)[: 1 if batch_sizes == [1] else None]
        options = {
            f"{engine}, batches of {size}": partial(self.translate, engine, size)
            for engine in engines
            for size in batch_sizes
        }
        for option in options.values():
            option(lines[:2])
        trials = {name: partial(option, lines) for name, option in options.items()}
        seconds = interleaved(trials, rounds=1) if len(options) > 1 else dict.fromkeys(options, 0.0)
        best = min(seconds, key=seconds.__getitem__)
        print(f"CTranslate2 runs with {best}")
        return options[best]


def main() -> None:
    arguments = parse_arguments()
    if torch.cpu.get_capabilities().get("avx512_bw"):
        os.environ.setdefault("CT2_FORCE_CPU_ISA", "AVX512")
    keep_freed_memory()  # for the whole process, so CTranslate2 gains too
    torch.set_num_threads(arguments.threads)
    config = DecodeConfig(length_penalty="power")
    if arguments.model:
        model = Model.load(find_model(arguments.model))
    else:
        model = base_model(arguments.work / "base", arguments.vocabulary_corpus)
        config = replace(config, min_length=FORCED_LENGTH, max_length=FORCED_LENGTH)
    lines = list(read_lines(arguments.source)) if arguments.source else generated_news(3000)
    lines, device = lines[:: arguments.every], torch.device(arguments.device)
    print(f"{processor()}, {device}, {arguments.threads} threads, {len(lines):,} sentences")

    def ours(precision: str, cuda_graphs: bool = False) -> partial[list[str]]:
        translator = Translator([model], device, precision, cuda_graphs)
        options = asdict(config) | ({"batch_size": 1} if arguments.one_at_a_time else {})
        return partial(translator.translate, raw=True, **options)

    contenders = {"nmt": ours("auto")}
    if device.type == "cuda":
        contenders["nmt --cuda-graphs"] = ours("auto", cuda_graphs=True)
    contenders |= {f"nmt --precision {precision}": ours(precision) for precision in arguments.also}
    try:
        peer = Peer(model, config, device.type, arguments.threads)
        sizes = [1] if arguments.one_at_a_time else arguments.peer_batch_sizes
        contenders["CTranslate2"] = peer.tuned(lines[: 4 * max(sizes)], sizes)
    except ImportError:
        print("CTranslate2 is not installed; the baseline is nmt in fp32.")
        contenders["nmt --precision fp32"] = ours("fp32")
    compare(contenders, lines, model, config, arguments)


def compare(contenders, lines, model, config, arguments) -> None:
    outputs: dict[str, list[str]] = {}

    def run(name: str) -> None:
        outputs[name] = contenders[name](lines)

    for contender in contenders.values():
        contender(lines[:4])
    seconds = interleaved({name: partial(run, name) for name in contenders}, arguments.rounds)
    baseline = list(seconds.values())[-1]
    for name, texts in outputs.items():
        tokens = len(lines) * config.max_length or sum(map(len, model.vocabulary.encode(texts)))
        row = f"{name:22} {seconds[name]:7.2f} s {tokens / seconds[name]:9,.0f} tokens/s"
        row += f" {baseline / seconds[name]:6.2f}x"
        if arguments.reference:
            references = list(read_lines(arguments.reference))[:: arguments.every]
            bleu = bleu_metric([references], model.languages.target).corpus_score(texts, None)
            row += f"   BLEU {bleu.score:.2f}"
        print(row)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--model", type=Path, help="a trained model; default: random base, forced lengths")
    add("--source", type=Path, help="default: generated sentences")
    add("--reference", type=Path)
    add("--vocabulary-corpus", help="prefix of the text that base's pieces are learnt from")
    add("--every", type=int, default=1, help="take every Nth sentence")
    add("--one-at-a-time", action="store_true")
    add("--also", nargs="*", default=[], help="further precisions of ours")
    add("--peer-batch-sizes", nargs="+", type=int, default=[16, 32, 64])
    add("--threads", type=int, default=1)
    add("--device", default="cpu")
    add("--rounds", type=int, default=3)
    add("--work", type=Path, default=Path("runs/bench"))
    return parser.parse_args()


if __name__ == "__main__":
    main()
