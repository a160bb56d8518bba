# KITTI MOTS id images: cars from 1000, pedestrians from 2000.
/**:
  ros__parameters:
    segmentation_format: kitti_mots
    # use_segmenter_track_ids: true  # the dataset's ids are true tracks
