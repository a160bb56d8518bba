# GlideNet on VAW as in the paper, with the optimiser and the shared head of the authors' code. Not run.
network: {name: glidenet, preset: paper}
train:
  - {format: vaw, path: $VAW/train_part1.json, images: $VISUAL_GENOME}
  - {format: vaw, path: $VAW/train_part2.json, images: $VISUAL_GENOME}
val:
  - {format: vaw, path: $VAW/val.json, images: $VISUAL_GENOME}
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
