# DINOv2, fine-tuned: too slow to ship, it labels `facing` and `heading` of people for the shipped networks.
taxonomy: ../../config/street.yaml
categories: [pedestrian, two_wheeler]
network:
  crop_size: 112
  aspect: 0.625
  margin: 0.08
  scene_size: 16
  local: {backbone: vit_small_patch14_dinov2.lvd142m, levels: [5, 7, 9], width: 96}
  scene: none
  intrinsic: none
  descriptor_width: 2
train:
  - {path: $STREET/kitti/train.json, weight: 3}
  - {path: $MORE/jaad/train.json, weight: 1}
  - {path: $DERIVED/labels/pa100k_train.json, weight: 2.5}
  - {path: $DERIVED/labels/voc2007_train.json, weight: 2}
  - {path: $DERIVED/labels/bdd100k_train_sheets.json, weight: 2.5}
val:
  - {path: $STREET/kitti/val.json}
  - {path: $MORE/jaad/val.json}
  - {path: $STREET/pa100k/val.json}
  - {path: $MORE/voc2007/val.json}
  - {path: $DERIVED/labels/bdd100k_val_sheets.json}
augment: {occlude: 0.1, shrink: 0.25, darken: 0.12, drop_mask: 0.4}
epochs: 9
batch_size: 48
learning_rate: 0.001
backbone_rate_factor: 0.06
checkpoint_steps: 300
