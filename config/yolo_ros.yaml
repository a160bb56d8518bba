# yolo_ros; a segmentation model gives outlines. Launch with segmentation_topic:=/yolo/detections.
/**:
  ros__parameters:
    segmentation_format: yolo_msgs
    # use_segmenter_track_ids: true  # with /yolo/tracking
