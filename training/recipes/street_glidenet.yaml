# The default model, sized for two hours of one CPU core with bfloat16. training/rebuild.sh runs it, and says what
# $STREET, $MORE and $DERIVED hold.
taxonomy: ../../config/street.yaml
licence: For research and evaluation only, since the training data includes CC BY-NC-SA sets; see docs/model-card.md
batch_size: 64
learning_rate: 0.0015
checkpoint_steps: 1000
parts:
  vehicles:
    categories: [vehicle]
    network:
      crop_size: 64
      aspect: 1.5
      margin: 0.08
      scene_size: 32
      local: {width: 112}
      scene: &scene {levels: [0, 1, 2]}
      intrinsic: &intrinsic {width: 24}
      descriptor_width: 2
    train:
      - {path: $DERIVED/labels/kitti_train.json, weight: 7}
      - {path: $DERIVED/labels/bdd100k_train.json, weight: 1}
      - {path: $DERIVED/labels/bdd100k_train_sheets.json, weight: 2.5}
      - {path: $DERIVED/labels/stanford_cars_train.json, weight: 2.5}
      - {path: $DERIVED/labels/voc2007_train.json, weight: 4}
      - {path: $STREET/vtid2/train.json, weight: 1}
      - {path: $STREET/tiny_vehicles/train.json, weight: 1}
      - {path: $DERIVED/repainted/train.json, weight: 1}
      - {path: $DERIVED/empty/train.json, weight: 1}
    val:
      - {path: $STREET/kitti/val.json}
      - {path: $DERIVED/labels/bdd100k_val_sheets.json}
      - {path: $MORE/stanford_cars/val.json}
      - {path: $MORE/voc2007/val.json}
      - {path: $STREET/vtid2/val.json}
      - {path: $DERIVED/empty_val/train.json}
    augment: {occlude: 0.2, shrink: 0.3, darken: 0.12, sodium: 0.03, drop_mask: 0.4}
    epochs: 12
  people:
    categories: [pedestrian, two_wheeler]
    network:
      crop_size: 96
      aspect: 0.667
      margin: 0.1
      scene_size: 32
      local: {levels: [1, 2, 3], width: 80}
      scene: *scene
      intrinsic: *intrinsic
      descriptor_width: 2
      interpreter: [192, 128, 64]
    train:
      - {path: $STREET/kitti/train.json, weight: 4}
      - {path: $MORE/jaad/train.json, weight: 1.5}
      - {path: $DERIVED/labels/pa100k_train.json, weight: 2.5}
      - {path: $DERIVED/labels/voc2007_train.json, weight: 2}
      - {path: $DERIVED/labels/bdd100k_train_sheets.json, weight: 3}
      - {path: $DERIVED/empty/train.json, weight: 0.6}
    val:
      - {path: $STREET/kitti/val.json}
      - {path: $MORE/jaad/val.json}
      - {path: $STREET/pa100k/val.json}
      - {path: $MORE/voc2007/val.json}
      - {path: $DERIVED/labels/bdd100k_val_sheets.json}
      - {path: $DERIVED/empty_val/train.json}
    augment: {occlude: 0.2, shrink: 0.35, darken: 0.15, drop_mask: 0.4}
    epochs: 30
  lights:
    categories: [traffic_light]
    network:
      crop_size: 64
      aspect: 0.75
      scene_size: 16
      local: {backbone: mobilenetv4_conv_small.e2400_r224_in1k, levels: [1, 2, 3], width: 64}
      scene: none
      intrinsic: none
      descriptor_width: 2
      interpreter: [160, 96, 48]
      layout_width: 64
    train:
      - {path: $DERIVED/labels/bdd100k_train_sheets.json, weight: 8}
      - {path: $STREET/lights/train.json, weight: 4}
      - {path: $MORE/lisa/train.json, weight: 3}
      - {path: $DERIVED/stencilled/train.json, weight: 1.3}
      - {path: $DERIVED/generated/train.json, weight: 1}
      - {path: $DERIVED/empty/train.json, weight: 1}
    val:
      - {path: $DERIVED/labels/bdd100k_val_sheets.json}
      - {path: $STREET/lights/val.json}
      - {path: $MORE/lisa/val.json}
      - {path: $DERIVED/stencilled_val/train.json}
      - {path: $DERIVED/generated_val/train.json}
      - {path: $DERIVED/empty_val/train.json}
    augment: {turn: 0.05, shrink: 0.15, darken: 0.2, cast: 0.25}
    learning_rate: 0.002
    balance: 0.3
    epochs: 20
  signs:
    categories: [traffic_sign]
    network:
      crop_size: 48
      margin: 0.08
      scene_size: 16
      local: {levels: [1, 2, 3], width: 64}
      scene: none
      intrinsic: none
      descriptor_width: 2
      interpreter: [192, 128, 64]
    train:
      - {path: $DERIVED/labels/bdd100k_train_sheets.json, weight: 3}
      - {path: $STREET/gtsrb/train.json, weight: 1.2}
      - {path: $STREET/gtsdb/train.json, weight: 2}
      - {path: $MORE/tt100k/train.json, weight: 1.5}
      - {path: $DERIVED/generated/train.json, weight: 1}
      - {path: $DERIVED/empty/train.json, weight: 1}
    val:
      - {path: $DERIVED/labels/bdd100k_val_sheets.json}
      - {path: $STREET/gtsrb/val.json}
      - {path: $STREET/gtsdb/val.json}
      - {path: $MORE/tt100k/val.json}
      - {path: $DERIVED/generated_val/train.json}
      - {path: $DERIVED/empty_val/train.json}
    augment: {shrink: 0.15}
    learning_rate: 0.002
    balance: 0.3
    epochs: 7
