# One VADN for all categories, distilled from the default model. training/rebuild.sh runs it, and says what $STREET,
# $MORE and $DERIVED hold.
taxonomy: ../../config/street.yaml
licence: For research and evaluation only, since the training data includes CC BY-NC-SA sets; see docs/model-card.md
network: {name: vadn, crop_size: 64, roi_size: 4, appearance_width: 256, hidden: 192, max_length: 7}
train:
  - {path: $STREET/kitti/train.json, weight: 9}
  - {path: $MORE/bdd100k/train.json, weight: 0.4, min_pixels: 1500}
  - {path: $DERIVED/labels/bdd100k_train_sheets.json, weight: 4}
  - {path: $MORE/stanford_cars/train.json, weight: 3}
  - {path: $DERIVED/labels/voc2007_train.json, weight: 5}
  - {path: $DERIVED/labels/pa100k_train.json, weight: 6}
  - {path: $MORE/jaad/train.json, weight: 3.5}
  - {path: $MORE/lisa/train.json, weight: 2.5}
  - {path: $MORE/tt100k/train.json, weight: 2}
  - {path: $STREET/gtsrb/train.json, weight: 2.5}
  - {path: $STREET/gtsdb/train.json, weight: 3}
  - {path: $STREET/lights/train.json, weight: 4}
  - {path: $DERIVED/generated/train.json, weight: 1.4}
  - {path: $DERIVED/empty/train.json, weight: 0.6}
val:
  - {path: $STREET/kitti/val.json}
  - {path: $DERIVED/labels/bdd100k_val_sheets.json}
  - {path: $MORE/stanford_cars/val.json}
  - {path: $MORE/voc2007/val.json}
  - {path: $MORE/jaad/val.json}
  - {path: $MORE/lisa/val.json}
  - {path: $MORE/tt100k/val.json}
  - {path: $STREET/pa100k/val.json}
  - {path: $STREET/gtsrb/val.json}
  - {path: $STREET/gtsdb/val.json}
  - {path: $STREET/lights/val.json}
  - {path: $DERIVED/generated_val/train.json}
  - {path: $DERIVED/empty_val/train.json}
augment: {occlude: 0.2, shrink: 0.25, darken: 0.15, cast: 0.15, sodium: 0.015, turn: 0.015, drop_mask: 0.4}
teacher: {model: glidenet, lend_backbone: yes}
balance: 0.4
epochs: 4.5
learning_rate: 0.0015
checkpoint_steps: 1000
