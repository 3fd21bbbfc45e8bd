"""A new project's params.yaml: the starter's, with its comments, and other values."""

import io
import json
import re
from typing import Any

from ruamel.yaml import YAML

from .sections import Sections, report_entries


def merged(starter: str, changes: Sections) -> dict[str, Any]:
    """Any `changes` replace the starter's entries, and go over its settings key by key."""
    content = YAML(typ="safe", pure=True).load(starter)
    entries = ("samples", "corpora", "concepts", "models", "datasets", "references", "evaluations")
    if changes:
        content |= {section: {} for section in entries}
    for section, values in changes.items():
        content[section] = content[section] | values
    content |= report_entries(content)
    # Through JSON, so that no two entries share a value: YAML would write an alias, and
    # `dvc exp run -S` would change every alias along with it.
    return json.loads(json.dumps(content))


def render(starter: str, content: dict[str, Any]) -> str:
    """The sections of `content`, in the starter's order."""
    yaml = YAML()
    yaml.width = 4096
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    blocks = []
    for comment, section in re.findall(r"^((?:#.*\n)+)(\w+):", starter, re.MULTILINE):
        if section in content:
            yaml.dump({section: content[section]}, text := io.StringIO())
            blocks.append(comment + text.getvalue())
    return "\n".join(blocks)
