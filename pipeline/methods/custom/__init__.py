"""A project's own methods: one file each, which an entry of `methods` names as its `kind`.

Each file sets `METHOD` to a subclass of `Method`, `Paper` or `Plus`. Decoders are fitted again
when a file here changes.
"""
