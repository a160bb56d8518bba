# Gazebo's segmentation camera of type panoptic: bridge <topic>/labels_map to segmentation/instances.
/**:
  ros__parameters:
    segmentation_format: gazebo
    class_names: "1=car, 2=person, 3=traffic light, 4=traffic sign"  # change to the <label> numbers of your world
    frozen_after_s: 0.0  # a simulated picture may stand still
