"""From results to messages and pictures. Nothing here imports ROS."""
