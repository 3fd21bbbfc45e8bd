"""From files or features to captions: condition, generate, choose."""
