#!/usr/bin/env bash
# Adds text in the target language to a corpus. Further arguments go to both nmt run.
#   scripts/back-translate.sh en de corpus/train more.de model --valid corpus/val --minutes 10
set -euo pipefail
source=$1 target=$2 corpus=$3 text=$4 output=$5
shift 5

backward=$output.backward invented=$output.invented.txt
nmt run -l "$target-$source" --train "$corpus" -o "$backward" "$@"
[ -e "$invented" ] || nmt translate "$backward" -i "$text" -o "$invented" --sample --top-k 10
nmt run -l "$source-$target" --train "$corpus" --train "$invented,$text" -o "$output" \
    --set train.corpus_weights=2,1 "$@"
