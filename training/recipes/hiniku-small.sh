#!/usr/bin/env bash
# Rebuild the default model as RUNS/hiniku-small. Run it again to resume.
#   training/recipes/hiniku-small.sh DATA RUNS [--teachers]
# It reads the teachers' saved scores; --teachers trains them anew and replaces those scores.
set -euo pipefail
data=$(realpath "$1")
runs=$(realpath -m "$2")
cd "$(dirname "$0")/../.."

train() { hiniku train --recipe "training/recipes/$1.toml" --data-dir "$data" --out "$runs/$1"; }

if [[ ${3:-} == --teachers ]]; then
  for language in en ja; do
    train "teacher-$language"
    python -m training.recipes.teacher_scores "$data" "$language" "$runs/teacher-$language"
  done
fi
for stage in 1 2 3; do train "hiniku-small-$stage"; done

tests=()
for file in "$data"/en/*.test.jsonl.gz training/corpora/*.test.jsonl; do
  tests+=(--evaluate "$file")
done
hiniku export "$runs/hiniku-small-3" --out "$runs/hiniku-small" --overwrite "${tests[@]}"
