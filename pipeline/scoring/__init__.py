"""Captions against references."""
