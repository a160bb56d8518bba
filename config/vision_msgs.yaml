# Any detector that publishes vision_msgs/Detection2DArray. Boxes stand in for masks.
/**:
  ros__parameters:
    segmentation_format: vision_msgs
    # class_names: "0=person, 1=bicycle, 2=car, 3=motorcycle, 5=bus, 7=truck, 9=traffic light"  # if class_id is a number
    # segmentation_size: "640x640"  # if the boxes are in the network's pixels; then also set segmentation_fit
    # use_segmenter_track_ids: true  # if it fills Detection2D.id
