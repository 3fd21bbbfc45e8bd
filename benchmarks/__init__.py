"""`make bench`, `make bench-scale` and `make test-gpu`, which docs/performance.md describes."""

import sys
from importlib.util import find_spec
from unittest.mock import Mock, patch

# A cluster's ready Python may lack these two. The made-up inputs have no HEIF picture, and all
# that they need of spaCy is a few of its stop words.
if not find_spec("pillow_heif"):
    sys.modules["pillow_heif"] = Mock(["register_heif_opener"])
if not find_spec("spacy"):
    patch("pipeline.text.connectors._stop_words", lambda lang: {"a", "in", "the"}).start()
