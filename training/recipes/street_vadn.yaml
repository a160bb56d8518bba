# The VADN street model. Train street_glidenet.yaml first, with --out $DERIVED/glidenet.
# docs/model-card.md says what $STREET and $DERIVED hold.
taxonomy: ../../config/street.yaml
network: {name: vadn, preset: realtime}
teacher: {run: $DERIVED/glidenet, categories: [vehicle, two_wheeler, pedestrian], lend_backbone: yes}
train:
  - {path: $DERIVED/labelled/kitti_train.json, weight: 10}
  - {path: $DERIVED/labelled/nuimages_train.json, weight: 4}
  - {path: $DERIVED/labelled/vtid2_train.json, weight: 2}
  - {path: $DERIVED/labelled/tiny_vehicles_train.json, weight: 1.5}
  - {path: $DERIVED/repainted/train.json, weight: 1.2}
  - {path: $STREET/pa100k/train.json, weight: 8}
  - {path: $STREET/gtsrb/train.json, weight: 2.5}
  - {path: $STREET/gtsdb/train.json, weight: 4}
  - {path: $STREET/lights/train.json, weight: 3}
  - {path: $DERIVED/generated/train.json, weight: 1}
val:
  - {path: $DERIVED/labelled/kitti_val.json}
  - {path: $STREET/vtid2/val.json}
  - {path: $STREET/pa100k/val.json}
  - {path: $STREET/gtsrb/val.json}
  - {path: $STREET/gtsdb/val.json}
  - {path: $STREET/lights/val.json}
  - {path: $DERIVED/generated_val/train.json}
augment: {occlude: 0.25}
epochs: 2.5
batch_size: 48
learning_rate: 0.002
backbone_rate_factor: 0.2
balance: 0.7
checkpoint_steps: 1000
licence: For research and evaluation only, since the training data includes CC BY-NC-SA sets; see docs/model-card.md
