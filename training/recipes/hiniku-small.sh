#!/usr/bin/env bash
# Rebuild the default model as RUNS/hiniku-small. Run it again to resume.
#   training/recipes/hiniku-small.sh DATA RUNS [--teachers]
# It reads the teachers' saved scores; --teachers trains them anew and replaces those scores.
set -euo pipefail
data=$(realpath "$1")
runs=$(realpath -m "$2")
cd "$(dirname "$0")/../.."

# train RECIPE RUN [OPTION...]
train() {
  hiniku train --recipe "training/recipes/$1.toml" --data-dir "$data" --out "$runs/$2" "${@:3}"
}

if [[ ${3:-} == --teachers ]]; then
  for teacher in teacher-en-{1,2,3} teacher-ja; do train "$teacher" "$teacher"; done
  hiniku export "$runs/teacher-en-3" --out "$runs/teacher-en-3-int8" --overwrite
  python -m training.recipes.teacher_scores "$data" "$runs"
fi
train hiniku-small-1 stage-1
train hiniku-small-2 stage-2/a --base "$runs/stage-1"
train hiniku-small-2 stage-2/b --base "$runs/stage-1" --seed 2 --set dropout=0.1
train hiniku-small-mean stage-2/mean
train hiniku-small-3 stage-3/a --base "$runs/stage-2/mean"
train hiniku-small-3 stage-3/b --base "$runs/stage-2/mean" --seed 5
train hiniku-small-mean stage-3/mean

tests=()
for file in "$data"/en/*.test.jsonl.gz training/corpora/*.test.jsonl; do
  tests+=(--evaluate "$file")
done
hiniku export "$runs/stage-3/mean" --out "$runs/hiniku-small" --overwrite "${tests[@]}"
