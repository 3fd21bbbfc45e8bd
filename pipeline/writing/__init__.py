"""Captions into the user's own files: tables, sidecars and corrections. None needs torch."""
