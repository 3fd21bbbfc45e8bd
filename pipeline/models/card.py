"""The README.md of a model's folder, in the form of a Hugging Face model card."""

from ..encoding.features import Provenance
from ..methods.interface import Method
from ..settings import Architecture


def model_card(
    languages: list[str],
    source: str | None,
    backbone: Provenance,
    shape: Architecture,
    method: Method,
) -> str:
    revision = f", at revision `{backbone.revision}`" if backbone.revision else ""
    learnt = f"sentences, read in `{source}`" if source else "pictures or videos with captions"
    chosen = method.settings.model_dump(exclude_defaults=True)
    settings = ", ".join(f"{key} {value}" for key, value in chosen.items())
    kept = "- **This folder holds the sentences that the model learnt from.**\n" * bool(
        method.files
    )
    return f"""\
---
library_name: multicap
pipeline_tag: image-to-text
language: [{", ".join(f'"{lang}"' for lang in languages)}]
---

# A multicap captioner

It captions pictures and videos in: {", ".join(languages)}.

```python
from multicap import Captioner

captioner = Captioner.load("FOLDER OR REPOSITORY")
print(captioner.caption("photo.jpg", lang="{languages[0]}")[0].caption)
```

| | |
|---|---|
| Backbone, frozen and not included | `{backbone.name}`{revision} |
| Decoder | {shape.kind}, {shape.layers} × {shape.width} |
| First trained on | {learnt} |
| Method | {settings} |

## Limits

- Captions **inherit the biases of the backbone** and of the training text, among them guesses at
  a person's gender, age or origin.
- Captions **invent what a picture cannot show**, such as names, places, relationships and
  intentions, and can be plainly wrong. Check them wherever a mistake matters.
- They can name only what the training text names.
{kept}\
- The terms of the backbone and of the training text apply.
"""
