# VADN in the default model's four parts, each distilled from its counterpart. training/rebuild.sh runs it, and says
# what $STREET, $MORE and $DERIVED hold.
taxonomy: ../../config/street.yaml
licence: For research and evaluation only, since the training data includes CC BY-NC-SA sets; see docs/model-card.md
teacher: {model: glidenet, lend_backbone: yes}
balance: 0.4
batch_size: 32
learning_rate: 0.002
backbone_rate_factor: 0.15
checkpoint_steps: 1000
parts:
  vehicles:
    categories: [vehicle]
    network:
      {name: vadn, crop_size: 80, margin: 0.08, roi_size: 5, roi_channels: 36, appearance_width: 256, hidden: 192,
       max_length: 7}
    train:
      - {path: $STREET/kitti/train.json, weight: 9}
      - {path: $MORE/bdd100k/train.json, weight: 0.5, min_pixels: 3000}
      - {path: $DERIVED/labels/bdd100k_train_sheets.json, weight: 2.5}
      - {path: $MORE/stanford_cars/train.json, weight: 2.5}
      - {path: $DERIVED/labels/voc2007_train.json, weight: 4}
      - {path: $STREET/vtid2/train.json, weight: 1}
      - {path: $DERIVED/empty/train.json, weight: 1}
    val:
      - {path: $STREET/kitti/val.json}
      - {path: $DERIVED/labels/bdd100k_val_sheets.json}
      - {path: $MORE/stanford_cars/val.json}
      - {path: $MORE/voc2007/val.json}
      - {path: $DERIVED/empty_val/train.json}
    augment: {occlude: 0.2, shrink: 0.3, darken: 0.12, sodium: 0.03, drop_mask: 0.4}
    epochs: 2.5
  people:
    categories: [pedestrian, two_wheeler]
    network: {name: vadn, crop_size: 80, margin: 0.1, roi_size: 5, roi_channels: 32, max_length: 6}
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
    epochs: 5.5
  lights:
    categories: [traffic_light]
    network:
      {name: vadn, backbone: mobilenetv4_conv_small.e2400_r224_in1k, crop_size: 64, roi_size: 4, roi_channels: 32,
       max_length: 7}
    teacher: {model: glidenet, lend_backbone: yes, weight: 3}
    train:
      - {path: $DERIVED/labels/bdd100k_train_sheets.json, weight: 6}
      - {path: $STREET/lights/train.json, weight: 4}
      - {path: $MORE/lisa/train.json, weight: 2}
      - {path: $DERIVED/generated/train.json, weight: 1}
      - {path: $DERIVED/empty/train.json, weight: 1}
    val:
      - {path: $DERIVED/labels/bdd100k_val_sheets.json}
      - {path: $STREET/lights/val.json}
      - {path: $MORE/lisa/val.json}
      - {path: $DERIVED/generated_val/train.json}
      - {path: $DERIVED/empty_val/train.json}
    augment: {turn: 0.05, shrink: 0.15, darken: 0.2, cast: 0.25}
    balance: 0.3
    epochs: 3
  signs:
    categories: [traffic_sign]
    network: {name: vadn, crop_size: 48, margin: 0.08, roi_size: 3, roi_channels: 32, max_length: 6}
    train:
      - {path: $DERIVED/labels/bdd100k_train_sheets.json, weight: 3}
      - {path: $STREET/gtsrb/train.json, weight: 1.5}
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
    balance: 0.3
    epochs: 2.2
