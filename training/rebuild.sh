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
train() { attr-perception train "recipes/street_$1.yaml" --out "$DERIVED/$1" "${hardware[@]}"; }
publish() { once "$DERIVED/models/$1" export "$DERIVED/$1"; }

generated() {
  local split suffix seed drawn empty frames
  while read -r split seed drawn empty suffix; do
    frames=("$MORE/bdd100k/$split.json" "$STREET/kitti/$split.json")
    once "$DERIVED/generated$suffix" generate --count "$drawn" --seed "$seed" --backgrounds "${frames[@]}" \
      --fonts /usr/share/fonts/truetype
    once "$DERIVED/empty$suffix" generate --count "$empty" --seed "$seed" --empty-boxes "${frames[@]}"
  done <<< $'train 0 100000 20000\nval 1 3000 2000 _val'
}

sheets() {
  for split in train val; do
    label "bdd100k_${split}_sheets" "$MORE/bdd100k/$split.json" --answers labels/bdd100k_"$split"_*.csv --only-labelled
  done
  label pa100k_train "$STREET/pa100k/train.json" --answers labels/pa100k_train_facing.csv
  label voc2007_train "$MORE/voc2007/train.json" --answers labels/voc2007_train_facing.csv
}

colours() {
  local prompted=(--attributes colour --min-probability 0.6 --cache "$DERIVED/embeddings.sqlite")
  label kitti_colour "$STREET/kitti/train.json" "${prompted[@]}" --min-pixels 1500
  label kitti_train "$labels/kitti_colour.json" --answers labels/kitti_train_form.csv
  once "$DERIVED/repainted" generate --count 4000 --repaint "$labels/kitti_train.json"
  label stanford_cars_train "$MORE/stanford_cars/train.json" "${prompted[@]}" --limit 3500
}

teacher() { train teacher; }
glidenet() { train glidenet; publish glidenet; }
vadn() { train vadn; publish vadn; }

[ $# -gt 0 ] || set -- generated sheets colours teacher glidenet vadn
for step; do
  "$step"
done
