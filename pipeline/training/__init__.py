"""Examples, augmentation and the training loop."""
