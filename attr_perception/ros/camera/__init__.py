"""What the node has for each of its cameras."""
