"""Time beside the alternatives."""
