"""German BLEU as the paper counts it: on Moses tokens, with hyphenated words split in three.

Usage: compound_split_bleu.py OUTPUT REFERENCE. Report sacreBLEU; this is only for comparing with
the paper's 27.3 and 28.4.
"""

import re
import sys
from pathlib import Path

from sacrebleu import BLEU
from sacremoses import MosesTokenizer

from nmt_cli.text.lines import read_lines


def tokenized(path: str) -> list[str]:
    tokenizer = MosesTokenizer("de")
    lines = (tokenizer.tokenize(line, return_str=True) for line in read_lines(Path(path)))
    return [re.sub(r"(\S)-(\S)", r"\1 ##AT##-##AT## \2", line) for line in lines]


if __name__ == "__main__":
    output, reference = map(tokenized, sys.argv[1:])
    if len(output) != len(reference):
        sys.exit("The output and the reference have different numbers of lines.")
    bleu = BLEU(tokenize="none", smooth_method="none", force=True).corpus_score(output, [reference])
    print(f"Compound-split BLEU, as in the paper: {bleu.score:.2f}")
