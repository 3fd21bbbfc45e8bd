"""The built-in scorers: one file each, which a method's `Decoding.scorers` names with a weight."""
