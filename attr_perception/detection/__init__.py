"""Objects in footage that has no segmentation, from a detector of the user's choice."""
