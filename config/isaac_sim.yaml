# Isaac Sim's instance segmentation with its labels enabled. Launch with labels_topic:=/semantic_labels.
/**:
  ros__parameters:
    segmentation_format: isaac_sim
    frozen_after_s: 0.0  # a simulated picture may stand still
