#!/usr/bin/env bash
# Rebuilds the shipped models into $DERIVED/models. A stopped run goes on where it was.
#   training/rebuild.sh STREET MORE DERIVED [STEP ...]
# docs/model-card.md says what the first two folders hold.
set -euo pipefail
[ $# -ge 3 ] || { sed -n '2,4s/^# //p' "$0" >&2; exit 2; }
STREET=$(realpath "$1") MORE=$(realpath "$2") DERIVED=$(realpath -m "$3")
export STREET MORE DERIVED
shift 3
cd "$(dirname "$0")"
labels=$DERIVED/labels
read -ra hardware <<< "${TRAIN_FLAGS:-}"

once() {
  local out=$1
  shift
  [ -e "$out" ] || attr-perception "$@" --out "$out"
}
label() { once "$labels/$1.json" label --taxonomy ../config/street.yaml "${@:2}"; }
train() {
  attr-perception train "recipes/street_$1.yaml" --out "$DERIVED/$1" "${hardware[@]}"
  once "$DERIVED/models/$1" export "$DERIVED/$1"
}

generated() {
  local split suffix seed drawn empty frames
  while read -r split seed drawn empty suffix; do
    frames=("$MORE/bdd100k/$split.json" "$STREET/kitti/$split.json")
    once "$DERIVED/generated$suffix" generate --count "$drawn" --seed "$seed" --backgrounds "${frames[@]}" \
      --fonts /usr/share/fonts/truetype
    once "$DERIVED/empty$suffix" generate --count "$empty" --seed "$seed" --empty-boxes "${frames[@]}"
  done <<< $'train 0 60000 16000\nval 1 3000 2000 _val'
}

sheets() {
  for split in train val; do
    label "bdd100k_${split}_sheets" "$MORE/bdd100k/$split.json" --answers labels/bdd100k_"$split"_*.csv --only-labelled
  done
  label pa100k_train "$STREET/pa100k/train.json" --answers labels/pa100k_train_facing.csv
  label voc2007_train "$MORE/voc2007/train.json" --answers labels/voc2007_train_facing.csv
  label bdd100k_examples "$MORE/bdd100k/train.json" --answers labels/bdd100k_train_form.csv --only-labelled
  label kitti_examples "$STREET/kitti/train.json" --answers labels/kitti_train_form.csv --only-labelled
}

stencilled() {
  local split seed count suffix
  while read -r split seed count suffix; do
    once "$DERIVED/stencilled$suffix" generate --count "$count" --seed "$seed" \
      --stencil "$labels/bdd100k_${split}_sheets.json" {"$STREET"/lights,"$MORE"/lisa}/"$split".json
  done <<< $'train 0 20000\nval 1 800 _val'
}

teacher() { train teacher; }

taught() {
  local cache=(--cache "$DERIVED/embeddings.sqlite")
  local by_examples=(--examples "$labels"/{bdd100k,kitti}_examples.json --attributes form colour --min-probability 0.7 "${cache[@]}")
  local by_teacher=(--model "$DERIVED/models/teacher" --attributes facing --min-probability 0.7 --min-pixels 3000)
  label kitti_probed "$STREET/kitti/train.json" "${by_examples[@]}" --min-pixels 1000
  label kitti_train "$labels/kitti_probed.json" --answers labels/kitti_train_form.csv
  once "$DERIVED/repainted" generate --count 4000 --repaint "$labels/kitti_train.json"
  label bdd100k_probed "$MORE/bdd100k/train.json" "${by_examples[@]}" --min-pixels 1600 --limit 26000 --only-labelled
  label bdd100k_train "$labels/bdd100k_probed.json" "${by_teacher[@]}" --limit 9000
  label stanford_cars_colour "$MORE/stanford_cars/train.json" --attributes colour "${cache[@]}"
  label stanford_cars_train "$labels/stanford_cars_colour.json" "${by_teacher[@]}" --limit 2000
}

glidenet() { train glidenet; }
vadn() { train vadn; }
classifier() { train classifier; }

[ $# -gt 0 ] || set -- generated sheets stencilled teacher taught glidenet vadn
for step; do
  "$step"
done
