# GlideNet on CAR as in the paper, with the optimiser of the authors' code. Not run: CAR needs a Cityscapes account.
taxonomy: ../../config/car.yaml
network: {name: glidenet, preset: paper}
train:
  - {format: car, path: $CITYSCAPES_DATASET/attributes/train.json}
val:
  - {format: car, path: $CITYSCAPES_DATASET/attributes/val.json}
augment: {enabled: no}
stage1_epochs: 15
epochs: 10
batch_size: 8
learning_rate: 0.0004
weight_decay: 0.00001
schedule: constant
attribute_loss: bce
balance: 0
checkpoint_steps: 2000
