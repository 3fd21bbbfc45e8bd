"""A project's own re-rankers: one file each, which `decoding.rerank` names with a weight.

Each file has a function `score(candidate, condition)` that returns a number, higher for a better
caption. No decoder is fitted again when a file here changes.
"""
