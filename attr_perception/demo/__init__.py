"""The demo: a synthetic street, streamed through the real node."""
