#!/usr/bin/env bash
# Adds text in the target language to a corpus. Further arguments go to both nmt run.
#   scripts/back-translate.sh en de corpus/train more.de model --valid corpus/val --minutes 10
set -euo pipefail
source=$1 target=$2 corpus=$3 text=$4 output=$5
shift 5

# In A,B or in a table, the first side would be the source in both directions.
option=--train
for name in "$corpus" "$@"; do
    if [[ $option =~ ^--(train|valid|test)$ ]] && ! compgen -G "$name.$source*" >/dev/null; then
        echo "Name $name by a prefix: corpus/train for corpus/train.$source and .$target." >&2
        exit 2
    fi
    option=$name
done

backward=$output.backward invented=$output.invented.txt
nmt run -l "$target-$source" --train "$corpus" -o "$backward" "$@"
[[ $invented -nt $backward/run/log.jsonl && $invented -nt $text ]] ||
    nmt translate "$backward" -i "$text" -o "$invented" --sample --top-k 10
nmt run -l "$source-$target" --train "$corpus" --train "$invented,$text" -o "$output" \
    --set train.corpus_weights=2,1 "$@"
