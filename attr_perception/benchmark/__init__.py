"""Speed and accuracy beside the alternatives. Nothing here is used at run time."""
