#!/usr/bin/env bash
# Trains a fast student on a teacher's translations. Further arguments go to nmt run.
#   scripts/distill.sh TEACHER en-de corpus/train.en student --valid corpus/val --minutes 10
set -euo pipefail
teacher=$1 languages=$2 text=$3 output=$4
shift 4

taught=$output.taught.txt
[[ $taught -nt $teacher && $taught -nt $text ]] ||
    nmt translate "$teacher" -i "$text" -o "$taught"
nmt run -l "$languages" --train "$text,$taught" --recipe student -o "$output" "$@"
