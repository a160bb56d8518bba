"""The node and its clients: the only code that imports rclpy."""
