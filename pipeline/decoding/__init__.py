"""Beam search. It knows no method."""
