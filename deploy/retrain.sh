#!/bin/bash
# Fine-tune the current model on moderators' decisions, and publish it if it passes the gate.
#
#   retrain.sh DECISIONS MODELS [--field ... --shape ... --encoding ...]
#
# MODELS gains a folder named after the time, and its link `current` moves there.
# Exits 0 if it published, 1 if the new model is worse, and 2 if a step failed.
set -euo pipefail
trap 'exit 2' ERR

if (($# < 2)); then
  echo "usage: $0 DECISIONS MODELS [options for reading DECISIONS]" >&2
  exit 2
fi
decisions=$1 models=$2
shift 2
version=$(date -u +%Y%m%dT%H%M%SZ)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$models"
current=default
if [[ -L $models/current || -e $models/current ]]; then
  current=$(realpath "$models/current")
fi

hiniku train "$decisions" --base "$current" --out "$work/run" "$@"
hiniku export "$work/run" --out "$work/bundle"

# The gate leaves out the rows that were trained on. Its figures are kept whatever the verdict.
verdict=0
hiniku evaluate "$decisions" --model "$work/bundle" --against "$current" \
  --out "$models/gates/$version" "$@" || verdict=$?
if ((verdict != 0)); then
  echo "Not published: $current stays." >&2
  exit $((verdict == 1 ? 1 : 2))
fi

# Both steps are atomic, so a worker that starts meanwhile sees a whole model.
hiniku export "$work/bundle" --out "$models/$version"
ln -s "$version" "$models/.$version"
mv -T "$models/.$version" "$models/current"
echo "Published $models/$version"
