# CARLA's instance segmentation camera, unconverted (bgra8), beside an RGB camera with the same pose.
/**:
  ros__parameters:
    segmentation_format: carla
    frozen_after_s: 0.0  # a simulated picture may stand still
    # use_segmenter_track_ids: true  # if your release gives each actor a steady id
