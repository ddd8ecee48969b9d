#!/usr/bin/env bash
# scripts/back-translate.sh en de corpus/train more.de model [OPTIONS OF nmt run]
exec nmt run -l "$1-$2" --train "$3" --mono "$2=$4" -o "$5" "${@:6}"
