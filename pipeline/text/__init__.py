"""From sentences to vocabulary and concepts."""
