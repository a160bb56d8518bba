# The benchmark's crop classifier, on the default model's vehicles and people as people and contact sheets labelled
# them. training/rebuild.sh runs it, and says what $STREET, $MORE and $DERIVED hold.
taxonomy: ../../config/street.yaml
licence: For research and evaluation only, since the training data includes CC BY-NC-SA sets; see docs/model-card.md
network: {name: classifier}
train:
  - {path: $STREET/kitti/train.json, weight: 7}
  - {path: $DERIVED/labels/bdd100k_train_sheets.json, weight: 1.5}
  - {path: $MORE/stanford_cars/train.json, weight: 1}
  - {path: $DERIVED/labels/voc2007_train.json, weight: 3}
  - {path: $DERIVED/labels/pa100k_train.json, weight: 3}
  - {path: $MORE/jaad/train.json, weight: 2}
  - {path: $DERIVED/empty/train.json, weight: 0.2}
val:
  - {path: $STREET/kitti/val.json}
  - {path: $DERIVED/labels/bdd100k_val_sheets.json}
  - {path: $MORE/voc2007/val.json}
  - {path: $MORE/jaad/val.json}
augment: {occlude: 0.2, shrink: 0.3, darken: 0.12}
learning_rate: 0.0015
epochs: 5
checkpoint_steps: 1000
