#!/usr/bin/env bash
# The paper's English-German experiment, from download to score. Run again, it goes on.
#
#   scripts/wmt14-en-de.sh FOLDER [base|big] [further options of nmt train]
#
# It needs nmt and sacrebleu on the PATH, curl, and: pip install sacremoses
set -euo pipefail
folder=${1:?name a folder to work in}
recipe=${2:-base}
scripts=$(cd "$(dirname "$0")" && pwd)
python -c 'import sacremoses' # fail now, not after days of training
mkdir -p "$folder/corpus"
cd "$folder"

for archive in wmt13/training-parallel-europarl-v7 wmt13/training-parallel-commoncrawl \
    wmt14/training-parallel-nc-v9; do
    file=corpus/$(basename "$archive").tgz
    [ -e "$file.unpacked" ] && continue
    curl --fail --location --output "$file" "https://www.statmt.org/$archive.tgz"
    tar -xzf "$file" -C corpus --wildcards '*.de-en.*'
    touch "$file.unpacked"
done

# newstest2013, and the full newstest2014 of 3,003 sentences.
fetch() { [ -e "$3" ] || { sacrebleu -t "$1" -l en-de --echo "$2" >"$3.part" && mv "$3.part" "$3"; }; }
fetch wmt13 src corpus/valid.en
fetch wmt13 ref corpus/valid.de
fetch wmt14/full src corpus/test.en
fetch wmt14/full ref corpus/test.de

nmt preprocess -l en-de --train corpus/training/europarl-v7.de-en --train corpus/commoncrawl.de-en \
    --train corpus/training/news-commentary-v9.de-en --valid corpus/valid --test corpus/test \
    --vocab-size 37000 --keep duplicates -o data
nmt train data -o "$recipe-run" --recipe "$recipe" --device cuda --processes 8 "${@:3}"
nmt average-checkpoints "$recipe-run" -o "$recipe-model" --force
nmt translate "$recipe-model" --raw --device cuda --precision fp32 -i corpus/test.en -o "$recipe.de"
nmt score "$recipe.de" -r corpus/test.de -l en-de
python "$scripts/compound_split_bleu.py" "$recipe.de" corpus/test.de
