# A large network that the default models learn from. It never runs on a vehicle.
# docs/model-card.md says what $STREET and $DERIVED hold.
taxonomy: ../../config/street.yaml
network:
  name: glidenet
  preset: realtime
  local: {backbone: convnext_tiny.fb_in22k, levels: [1, 2, 3], width: 384, scale: 2}
  scene: none
  intrinsic: none
  interpreter: [512, 256, 128]
train:
  - {path: $DERIVED/labelled/kitti_train.json, weight: 3}
  - {path: $DERIVED/labelled/nuimages_train.json, weight: 2}
  - {path: $DERIVED/labelled/vtid2_train.json, weight: 0.7}
  - {path: $DERIVED/labelled/tiny_vehicles_train.json, weight: 0.5}
  - {path: $DERIVED/repainted/train.json, weight: 0.5}
  - {path: $STREET/pa100k/train.json, weight: 2}
val:
  - {path: $DERIVED/labelled/kitti_val.json}
augment: {occlude: 0.25}
epochs: 30
batch_size: 128
learning_rate: 0.001
backbone_rate_factor: 0.12
balance: 0.7
checkpoint_steps: 1000
