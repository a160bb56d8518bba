# DINOv2, fine-tuned for each part: far too slow to ship, it teaches the shipped networks. training/rebuild.sh runs it,
# and says what $STREET, $MORE and $DERIVED hold.
taxonomy: ../../config/street.yaml
batch_size: 128
learning_rate: 0.001
backbone_rate_factor: 0.035
parts:
  vehicles:
    categories: [vehicle]
    network:
      crop_size: 64
      aspect: 1.5
      margin: 0.1
      scene_size: 16
      local: &local {backbone: vit_base_patch14_reg4_dinov2.lvd142m, levels: [7, 9, 11], width: 256, scale: 1.75}
      scene: none
      intrinsic: none
    train:
      - {path: $DERIVED/labels/kitti_train.json, weight: 5}
      - {path: $DERIVED/labels/bdd100k_train_sheets.json, weight: 3}
      - {path: $DERIVED/labels/stanford_cars_train.json, weight: 1.5}
      - {path: $DERIVED/labels/voc2007_train.json, weight: 4}
      - {path: $STREET/vtid2/train.json, weight: 1}
      - {path: $STREET/tiny_vehicles/train.json, weight: 0.7}
      - {path: $DERIVED/repainted/train.json, weight: 0.6}
      - {path: $DERIVED/empty/train.json, weight: 0.6}
    val:
      - {path: $STREET/kitti/val.json}
      - {path: $DERIVED/labels/bdd100k_val_sheets.json}
      - {path: $MORE/stanford_cars/val.json}
      - {path: $MORE/voc2007/val.json}
    augment: {occlude: 0.2, shrink: 0.3, darken: 0.12, sodium: 0.03, drop_mask: 0.4}
    epochs: 10
  people:
    categories: [pedestrian, two_wheeler]
    network:
      crop_size: 96
      aspect: 0.667
      margin: 0.1
      scene_size: 16
      local: *local
      scene: none
      intrinsic: none
    train:
      - {path: $STREET/kitti/train.json, weight: 3}
      - {path: $MORE/jaad/train.json, weight: 1.2}
      - {path: $DERIVED/labels/pa100k_train.json, weight: 2.5}
      - {path: $DERIVED/labels/voc2007_train.json, weight: 2}
      - {path: $DERIVED/labels/bdd100k_train_sheets.json, weight: 3}
      - {path: $DERIVED/empty/train.json, weight: 0.3}
    val:
      - {path: $STREET/kitti/val.json}
      - {path: $MORE/jaad/val.json}
      - {path: $STREET/pa100k/val.json}
      - {path: $MORE/voc2007/val.json}
      - {path: $DERIVED/labels/bdd100k_val_sheets.json}
    augment: {occlude: 0.2, shrink: 0.3, darken: 0.15, drop_mask: 0.4}
    epochs: 10
  lights:
    categories: [traffic_light]
    network:
      crop_size: 64
      aspect: 0.75
      margin: 0.1
      scene_size: 16
      local: *local
      scene: none
      intrinsic: none
      geometry_width: 0
    train:
      - {path: $DERIVED/labels/bdd100k_train_sheets.json, weight: 7}
      - {path: $STREET/lights/train.json, weight: 3}
      - {path: $MORE/lisa/train.json, weight: 3}
      - {path: $DERIVED/generated/train.json, weight: 1}
      - {path: $DERIVED/empty/train.json, weight: 1}
    val:
      - {path: $DERIVED/labels/bdd100k_val_sheets.json}
      - {path: $STREET/lights/val.json}
      - {path: $MORE/lisa/val.json}
      - {path: $DERIVED/generated_val/train.json}
    augment: {turn: 0.05, shrink: 0.15, darken: 0.2, cast: 0.25}
    balance: 0.3
    epochs: 4
  signs:
    categories: [traffic_sign]
    network:
      crop_size: 48
      margin: 0.1
      scene_size: 16
      local: {backbone: vit_base_patch14_reg4_dinov2.lvd142m, levels: [7, 9, 11], width: 256, scale: 2.3334}
      scene: none
      intrinsic: none
      geometry_width: 0
    train:
      - {path: $DERIVED/labels/bdd100k_train_sheets.json, weight: 5}
      - {path: $STREET/gtsrb/train.json, weight: 1.5}
      - {path: $STREET/gtsdb/train.json, weight: 3}
      - {path: $MORE/tt100k/train.json, weight: 1.5}
      - {path: $DERIVED/generated/train.json, weight: 1}
      - {path: $DERIVED/empty/train.json, weight: 1}
    val:
      - {path: $DERIVED/labels/bdd100k_val_sheets.json}
      - {path: $STREET/gtsrb/val.json}
      - {path: $MORE/tt100k/val.json}
      - {path: $DERIVED/generated_val/train.json}
    augment: {shrink: 0.15}
    balance: 0.3
    epochs: 3
