"""From features or files to captions."""
