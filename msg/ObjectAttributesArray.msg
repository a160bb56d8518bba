std_msgs/Header header  # the camera image's
ObjectAttributes[] objects
