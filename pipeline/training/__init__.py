"""Examples, the training loop, and the finishing of a model."""
