"""Backbones, the embedding cache, feature files and neighbours."""
