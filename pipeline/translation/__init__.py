"""Machine translation of a corpus before training, or of captions after it."""
