"""From ROS messages, live or from a bag, to frames. Messages are duck-typed: nothing here imports ROS."""
