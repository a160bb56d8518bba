"""The model folder and the runtimes that execute its two graphs."""
