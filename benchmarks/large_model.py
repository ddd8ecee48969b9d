"""Memory and time to the first line at NLLB-600M's shape, with random weights (Linux).

It needs 6 GB of disk under its folder.
"""

import argparse
import json
import math
import os
import subprocess
import time
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from string import ascii_lowercase

import sentencepiece
import torch
from torch import Tensor

from benchmarks.common import NMT, generated_news, processor
from nmt_cli.checkpoint.tensor_file import write_blocks

PIECES, ROWS = 256_000, 256_206
SHAPE = {
    "d_model": 1024,
    "encoder_layers": 12,
    "decoder_layers": 12,
    "encoder_attention_heads": 16,
    "decoder_attention_heads": 16,
    "encoder_ffn_dim": 4096,
    "decoder_ffn_dim": 4096,
}
# A random model never ends a sentence, so the translations get the length of one of news.
FORCED_LENGTH = ["--min-length", "28", "--max-length", "28"]


def save_published(folder: Path) -> None:
    """Writes the model in Transformers' format."""
    from transformers import M2M100Config, M2M100Model

    config = M2M100Config(**SHAPE, vocab_size=ROWS, decoder_start_token_id=2)
    with torch.device("meta"):
        layout = dict(M2M100Model(config).named_parameters(prefix="model"))
    folder.mkdir(parents=True, exist_ok=True)
    write_blocks(folder / "model.safetensors", layout, _random_blocks(layout))
    made_up = ["".join(letters) for letters in islice(product(ascii_lowercase, repeat=4), PIECES)]
    with (folder / "sentencepiece.bpe.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(generated_news(1000) + made_up),
            model_writer=file,
            model_type="word",
            vocab_size=PIECES,
            minloglevel=2,
        )
    tags = {"additional_special_tokens": ["eng_Latn", "deu_Latn"]}
    (folder / "special_tokens_map.json").write_text(json.dumps(tags))
    config.save_pretrained(folder)


def _random_blocks(layout: dict[str, Tensor]) -> Iterator[tuple[str, Tensor]]:
    torch.manual_seed(0)
    for name, tensor in layout.items():
        for rows in tensor.split(8192):
            yield name, torch.randn(rows.shape) * (0.02 if tensor.dim() == 2 else 1)


def measure(title: str, arguments: list[str], lines: list[str]) -> None:
    """Runs a command, and prints its times and its peak memory, mapped files included."""
    began, first_line = time.perf_counter(), math.nan
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*NMT, *arguments], **pipes) as process:
        if lines:
            print(lines[0], file=process.stdin, flush=True)
            assert process.stdout.readline()
            first_line = time.perf_counter() - began
        process.stdin.writelines(f"{line}\n" for line in lines[1:])
        process.stdin.close()
        assert len(process.stdout.readlines()) == len(lines[1:])
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    first = f"first line {first_line:.1f} s, " if lines else ""
    whole, gigabytes = time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e9
    print(f"{title}: {first}{whole:.1f} s in all, peak memory {gigabytes:.2f} GB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("runs/bench/large"))
    parser.add_argument("--threads", default="2")
    parser.add_argument("--lines", type=int, default=80)
    options = parser.parse_args()
    published, model, glossary = (options.folder / name for name in ("hub", "model", "terms.tsv"))
    if not (published / "config.json").exists():
        save_published(published)
    print(processor())
    measure("import", ["import", str(published), "-o", str(model), "--force", "-l", "en-de"], [])
    news = generated_news(options.lines)
    translate = ["translate", str(model), "--threads", options.threads, *FORCED_LENGTH]
    measure(f"{len(news)} lines", [*translate, "--raw"], news)
    glossary.write_text(f"{news[0].split()[1]}\tWauwau\n")
    measure("3 lines with a glossary", [*translate, "--glossary", str(glossary)], news[:3])
