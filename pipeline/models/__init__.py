"""The decoder, its concept prompts, and the model folder."""
