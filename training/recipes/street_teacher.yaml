# A network too large to ship, which labels `facing` for the shipped ones. training/rebuild.sh runs it.
taxonomy: ../../config/street.yaml
categories: [vehicle, two_wheeler, pedestrian]
network: {local: {backbone: resnet34.a1_in1k}}
train:
  - {path: $STREET/kitti/train.json, weight: 4}
  - {path: $STREET/pa100k/train.json, weight: 3}
  - {path: $MORE/jaad/train.json, weight: 2}
  - {path: $MORE/voc2007/train.json, weight: 2}
val:
  - {path: $STREET/kitti/val.json}
  - {path: $MORE/jaad/val.json}
  - {path: $MORE/voc2007/val.json}
augment: {occlude: 0.25}
epochs: 25
batch_size: 48
balance: 0.7
