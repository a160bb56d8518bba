# An id image of class x 1000 + instance, with Cityscapes' class numbers. This is the default.
/**:
  ros__parameters:
    segmentation_format: cityscapes
    # class_names: "1=car, 2=person, 3=traffic light"  # for class numbers of your own
