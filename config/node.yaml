# The node's parameters with their defaults. docs/node.md describes each.
/**:  # whatever the node's name and namespace
  ros__parameters:
    # model: glidenet              # a shipped model or a model folder; the default follows the launch file
    backend: auto                  # auto, onnxruntime, tensorrt or torch
    engine_dir: ""                 # TensorRT engines; empty: the user's cache
    threads: 1
    min_confidence: -1.0           # -1: the model's own thresholds; 0: always the best guess
    rate_hz: 20.0                  # the frame rate to keep up with
    reuse: true                    # false: every object is read in every frame
    objects_per_frame: 0           # 0: follows rate_hz
    adapt_to_load: true
    use_segmenter_track_ids: false
    min_score: 0.5                 # a weaker detection starts no track
    output: auto                   # pairs: images with a mask; camera: every image; auto: pairs while masks keep up
    max_carry_s: 1.0               # how long a mask's objects are carried on
    frozen_after_s: 2.0            # 0: a picture that stands still is fine

    segmentation_format: cityscapes
    class_names: ""                # "1=car, 2=person"
    segmentation_fit: same_shape   # same_shape, stretch or letterbox
    segmentation_size: ""          # "640x640", for detections in a network's own pixels
    pairing_tolerance_s: 0.01
    segmentation_offset_s: 0.0
    pairing_queue: 0               # 0: the messages of 2 s
    channel_order: auto            # rgb or bgr, for 8UC3
    bit_depth: 0                   # of a 16-bit camera; 0 finds out
    camera_mounting: ""            # "x, y, z, roll, pitch, yaw" for each camera; empty: from /tf_static

    cameras: ""                    # [front, left]: several cameras, each with its topics under its name
    autostart: true
    image_qos: auto                # auto, reliable or best_effort
    segmentation_qos: auto
