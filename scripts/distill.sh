#!/usr/bin/env bash
# scripts/distill.sh TEACHER en-de corpus/train.en student [OPTIONS OF nmt run]
exec nmt run --teacher "$1" -l "$2" --mono "${2%-[[:lower:]]*}=$3" --recipe student -o "$4" "${@:5}"
