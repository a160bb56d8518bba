# Adds an attribute to the default model and leaves its others as they are. docs/training.md walks through it.
taxonomy: $MINE/taxonomy.yaml
start_from: glidenet
train:
  - {path: $MINE/train.json}
val:
  - {path: $MINE/val.json}
epochs: 10
learning_rate: 0.01
