"""Fine-tuning t5-small on a manual: nmt beside a plain Transformers loop.

python -m benchmarks.fine_tuning split gnome-help.de.po FOLDER
python -m benchmarks.fine_tuning nmt FOLDER/entries --model t5 --minutes 10 --news newstest2013
python -m benchmarks.fine_tuning nmt FOLDER/plain --model t5 --minutes 5
python -m benchmarks.fine_tuning transformers FOLDER/plain --minutes 10
python -m benchmarks.fine_tuning memory FOLDER/plain --model MODEL

`entries` has the text as it is. `plain` has the same entries without their markup, which T5's own
vocabulary cannot spell, so the two programs are compared on that. `memory` is for the
model that benchmarks.large_model leaves, which has the shape of NLLB-600M (Linux).
"""

import argparse
import random
import re
import resource
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sacrebleu
import torch

from benchmarks.common import NMT, processor
from nmt_cli import Translator
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.data.corpus import Corpus
from nmt_cli.devices import fastest_float
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import normalize, read_lines, write_lines

LANGUAGES = Languages("en", "de")
PROMPT = "translate English to German: "
TEST_ENTRIES, VALID_ENTRIES = 300, 150
PEER_RATE, PEER_BATCH = 7e-4, 16  # AdamW's first learning rate, and sentences in an update


def split(catalogue: Path, folder: Path) -> None:
    """Entries that differ only in their markup count as one, so that none leaks into training."""
    entries = {}
    for pair in Corpus.find(str(catalogue), LANGUAGES).pairs():
        source, target = normalize(pair.source), normalize(pair.target)
        if without_markup(source) and without_markup(target):
            entries[without_markup(source)] = source, target
    pairs = list(entries.values())
    random.Random(0).shuffle(pairs)
    held_out = TEST_ENTRIES + VALID_ENTRIES
    parts = {
        "test": pairs[:TEST_ENTRIES],
        "valid": pairs[TEST_ENTRIES:held_out],
        "train": pairs[held_out:],
    }
    for name, part in parts.items():
        for language, lines in zip(LANGUAGES, zip(*part, strict=True), strict=True):
            write_lines(folder / "entries" / f"{name}.{language}", lines)
            write_lines(folder / "plain" / f"{name}.{language}", map(without_markup, lines))
        print(f"{name}: {len(part):,} entries")


def without_markup(text: str) -> str:
    return normalize(re.sub(r"<[^<>]*>", "", text))


def read_pairs(prefix: Path) -> tuple[list[str], list[str]]:
    source, target = (Path(f"{prefix}.{language}") for language in LANGUAGES)
    return list(read_lines(source)), list(read_lines(target))


def bleu(outputs: list[str], references: list[str]) -> float:
    return sacrebleu.corpus_bleu(outputs, [references]).score


def tune_with_nmt(folder: Path, model: Path, minutes: float, news: Path | None) -> None:
    output = folder / f"tuned-{minutes:g}"
    command = [*NMT, "run", "-l", str(LANGUAGES), "--from", str(model), "-o", str(output)]
    command += [f"--{name}={folder / name}" for name in ("train", "valid", "test")]
    command += [f"--minutes={minutes}", f"--threads={torch.get_num_threads()}", "--force"]
    began = time.monotonic()
    subprocess.run(command, check=True)
    whole, run = time.monotonic() - began, Run(output / "run")
    tokens = sum(entry.get("tokens", 0) for entry in run.log())
    seconds = run.checkpoints()[-1].state.seconds
    print(f"nmt: {tokens:,} target tokens in {seconds:.0f} s; the whole command took {whole:.0f} s")
    before, after = (Translator.load(each, languages=LANGUAGES) for each in (model, output))
    for prefix in [folder / "test", *([news] if news else [])]:
        sources, references = read_pairs(prefix)
        old, new = before.translate(sources), after.translate(sources)
        print(f"{prefix}: BLEU {bleu(old, references):.2f} to {bleu(new, references):.2f}")
        if (plain := list(map(without_markup, references))) != list(map(normalize, references)):
            old, new = (list(map(without_markup, lines)) for lines in (old, new))
            print(f"  with the markup taken out: {bleu(old, plain):.2f} to {bleu(new, plain):.2f}")


def measure_memory(folder: Path, model: Path) -> None:
    """Makes two updates. A random model never ends a sentence, so its translations are cut."""
    sources, targets = read_pairs(folder / "valid")
    for language, lines in zip(LANGUAGES, (sources, targets), strict=True):
        write_lines(folder / f"few.{language}", lines[:8])
    output = folder / "large"
    command = [*NMT, "run", "-l", str(LANGUAGES), "--from", str(model), "-o", str(output)]
    command += [f"--train={folder / 'train'}", f"--valid={folder / 'few'}", "--force"]
    command += ["--steps=2", "--set=train.checkpoint_every=2", "--set=decode.max_length=8"]
    subprocess.run([*command, f"--threads={torch.get_num_threads()}"], check=True)
    peak = 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    checkpoint = sum(file.stat().st_size for file in Run(output / "run").best().folder.iterdir())
    print(f"Peak resident memory {peak / 1e9:.2f} GB; a checkpoint takes {checkpoint / 1e9:.2f} GB")


def tune_with_transformers(folder: Path, name: str, minutes: float) -> None:
    """AdamW falling to zero, frozen embeddings, no dropout, and bf16 where the processor has it."""
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSeq2SeqLM.from_pretrained(name).eval()  # eval() switches dropout off.
    model.get_input_embeddings().requires_grad_(False)
    test_sources, references = read_pairs(folder / "test")
    before = bleu(generate(model, tokenizer, test_sources), references)
    learning = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(learning, PEER_RATE, fused=True)
    has_bf16 = fastest_float(torch.device("cpu")) == "bf16"
    began, tokens = time.monotonic(), 0
    for sources, targets in batches_of_like_length(*read_pairs(folder / "train")):
        share_left = 1 - (time.monotonic() - began) / (60 * minutes)
        if share_left <= 0:
            break
        optimizer.param_groups[0]["lr"] = PEER_RATE * share_left
        prompted = [PROMPT + source for source in sources]
        batch = tokenizer(prompted, text_target=targets, padding=True, return_tensors="pt")
        is_padding = batch["labels"] == tokenizer.pad_token_id
        batch["labels"][is_padding] = -100  # Transformers' mark for no target
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bf16):
            loss = model(**batch).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        tokens += int((~is_padding).sum())
    print(f"Transformers: {tokens:,} target tokens in {time.monotonic() - began:.0f} s")
    after = bleu(generate(model, tokenizer, test_sources), references)
    print(f"{folder / 'test'}: BLEU {before:.2f} to {after:.2f}")


def batches_of_like_length(
    sources: list[str], targets: list[str]
) -> Iterator[tuple[list[str], list[str]]]:
    """Yields epoch after epoch. Sorting by length spares the peer most of its padding."""
    rng = random.Random(0)
    while True:
        order = sorted(range(len(sources)), key=lambda n: len(targets[n]) * rng.uniform(0.9, 1.1))
        batches = [order[start : start + PEER_BATCH] for start in range(0, len(order), PEER_BATCH)]
        rng.shuffle(batches)
        for batch in batches:
            yield [sources[n] for n in batch], [targets[n] for n in batch]


def generate(model: Any, tokenizer: Any, sources: list[str]) -> list[str]:
    order = sorted(range(len(sources)), key=lambda n: len(sources[n]))
    outputs = {}
    for start in range(0, len(order), PEER_BATCH):
        numbers = order[start : start + PEER_BATCH]
        batch = tokenizer([PROMPT + sources[n] for n in numbers], padding=True, return_tensors="pt")
        longest = 2 * batch["input_ids"].shape[1] + 20
        ids = model.generate(**batch, num_beams=4, length_penalty=0.6, max_new_tokens=longest)
        outputs |= zip(numbers, tokenizer.batch_decode(ids, skip_special_tokens=True), strict=True)
    return [outputs[number] for number in range(len(sources))]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    splitting = commands.add_parser("split")
    splitting.add_argument("catalogue", type=Path)
    splitting.add_argument("folder", type=Path)
    ours, peer, memory = map(commands.add_parser, ("nmt", "transformers", "memory"))
    for each in (ours, peer, memory):
        each.add_argument("folder", type=Path)
        each.add_argument("--threads", type=int, default=2)
    for each in (ours, peer):
        each.add_argument("--minutes", type=float, default=10)
    memory.add_argument("--model", type=Path, required=True)
    ours.add_argument("--model", type=Path, required=True, help="t5-small, imported")
    ours.add_argument("--news", type=Path, help="the prefix of a test set from another domain")
    peer.add_argument("--model", default="google-t5/t5-small")
    arguments = parser.parse_args()
    if arguments.command == "split":
        split(arguments.catalogue, arguments.folder)
        return
    torch.set_num_threads(arguments.threads)
    print(f"{processor()}, {arguments.threads} threads")
    if arguments.command == "nmt":
        tune_with_nmt(arguments.folder, arguments.model, arguments.minutes, arguments.news)
    elif arguments.command == "memory":
        measure_memory(arguments.folder, arguments.model)
    else:
        tune_with_transformers(arguments.folder, arguments.model, arguments.minutes)


if __name__ == "__main__":
    main()
