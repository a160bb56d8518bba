# VADN on CUB-200 as in the paper, which gives no batch size or number of epochs. Not run.
# The backbone is ImageNet's VGG16, frozen, where the paper takes a frozen detector's.
network: {name: vadn, preset: paper, max_length: 64}
train:
  - {format: cub, path: $CUB, split: train}
val:
  - {format: cub, path: $CUB, split: test}
word_vectors: $GLOVE/glove.6B.300d.txt
augment: {enabled: no}
epochs: 4
batch_size: 32
learning_rate: 0.001
backbone_rate_factor: 0
weight_decay: 0
schedule: vadn
balance: 0
checkpoint_steps: 2000
