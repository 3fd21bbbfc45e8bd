"""Writing params.yaml: the starter's, a short one with only what a project uses, and changes."""

import io
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from .. import storage
from ..methods.plus_settings import PlusDecoding
from ..params import Params, load_params
from ..settings import Decoding
from .sections import Entry, Sections, report_entries

# Not the repository's params.yaml, which starts as a copy of it and which experiments change.
STARTER = Path(__file__).with_name("starter.yaml")
HEADER = "# pipeline/project/starter.yaml explains every key, and has the sections left out here.\n"
WIDTH = 100

SETTINGS = ("backbone", "decoder", "training", "decoding", "scoring")  # the rest hold entries
NOTES = {
    "backbone": "the frozen model that embeds sentences and pictures",
    "corpora": "the text to learn from",
    "translations": "machine translation",
    "concepts": "what prompts are chosen from; a count of 0 is for methods without prompts",
    "methods": "how a model learns and chooses its captions",
    "decoder": "the size of each model",
    "training": "a change here fits the decoders again",
    "decoding": "stored in each model; a change here fits no text-only decoder again",
    "models": "each learns from text alone, into data/models/<entry>",
    "datasets": "the pictures and videos to caption",
    "references": "what to score against; data/none leaves the captions unscored",
    "adapted_models": "each is a text-only model that has also learnt from unlabelled pictures",
    "pairs": "pictures with captions, to learn from",
    "paired_models": "each learns from pairs, into data/models/<entry>",
    "evaluations": "each writes data/results/<entry>; a null keeps the model's own setting",
    "scoring": "beside BLEU, ROUGE-L and CIDEr",
    "thumbnails": "the data sets whose pictures the report shows",
    "maps": "the references that the report maps beside their pictures",
    "reports": "each writes data/report/<entry>.html",
}
# What `plus` never reads, apart from `beam_size` for text, where the default serves.
NOT_FOR_PLUS = {"training": ["max_length"], "decoding": ["beam_size", "min_length", "max_length"]}


def starter_text(backbone: Entry | None = None) -> str:
    text = STARTER.read_text("utf-8")
    if backbone:
        content = _yaml().load(text)
        content["backbone"].update(backbone)
        return _dumped(content)
    return text


def update_params(changes: Sections, remove: Mapping[str, list[str]] | None = None) -> Params:
    """The file keeps its comments, and the keys of an entry that `changes` does not name."""
    path = Path("params.yaml")
    content = _yaml().load(before := path.read_text("utf-8"))
    for section, entries in changes.items():
        if entries and not content.get(section):
            content[section] = {}
        for name, entry in entries.items():
            own = content[section].setdefault(name, {})
            own.update({k: value for k, value in entry.items() if k not in own or own[k] != value})
    for section, names in (remove or {}).items():
        for name in names:
            content.get(section, {}).pop(name, None)
    if content == _yaml().load(before):
        return load_params(path)
    text = _dumped(content)
    # ruamel hangs a comment on the value above it, and drops it with that value.
    text += "".join(f"{note}\n" for note in re.findall(r"(?<!\S)#.*", before) if note not in text)
    with storage.atomic(path) as scratch:
        scratch.write_text(text, "utf-8")
        return load_params(scratch)


def merged(changes: Sections) -> dict[str, Any]:
    """`changes` are the project's entries, and go over the starter's settings key by key."""
    starter = YAML(typ="safe", pure=True).load(STARTER)
    content = {"version": starter.pop("version")}
    for section, values in starter.items():
        inherited = values if section in (*SETTINGS, "methods") else {}
        content[section] = inherited | changes.get(section, {})
    # Written out, so that they can be seen and changed. A model with pairs sets the others itself.
    unwritten = {*Decoding.model_fields, "detail", "panel", "even", "new_from"}
    content["decoding"] = PlusDecoding().model_dump(exclude=unwritten) | content["decoding"]
    content |= report_entries(content)
    _drop_unused(content)
    for evaluation in content["evaluations"].values():
        # `dvc exp run -S` sets only keys that the file has.
        evaluation["decoding"] = dict.fromkeys(content["decoding"]) | evaluation.get("decoding", {})
    # Through JSON, so that no two entries share a value: YAML would write an alias, and
    # `dvc exp run -S` would change every alias along with it.
    return json.loads(json.dumps(content))


def _drop_unused(content: dict[str, Any]) -> None:
    used = {model["method"] for model in content["models"].values()}
    content["methods"] = {name: x for name, x in content["methods"].items() if name in used}
    if all(len(model["languages"]) == 1 for model in content["models"].values()):
        del content["decoding"]["follow"]
    if used == {"plus"} and all(m["vocabulary"] is None for m in content["paired_models"].values()):
        for section, keys in NOT_FOR_PLUS.items():
            content[section] = {key: x for key, x in content[section].items() if key not in keys}


def render(content: dict[str, Any]) -> str:
    """Each section that is not empty, with its note. What fits on a line takes one."""
    blocks = []
    for section, values in content.items():
        if not isinstance(values, dict):
            blocks.append(f"{section}: {values}\n")
        elif values:
            note = f"  # {NOTES[section]}" if section in NOTES else ""
            blocks.append(f"{section}:{note}\n" + _lines(values, "  "))
    return "\n".join(blocks)


def _lines(values: Entry, indent: str) -> str:
    text = ""
    for key, value in values.items():
        line = f"{indent}{_flow(key)}: {_flow(value)}\n"
        if len(line.rstrip()) > WIDTH and isinstance(value, dict) and any(value.values()):
            line = f"{indent}{_flow(key)}:\n" + _lines(value, indent + "  ")
        text += line
    return text


def _flow(value: Any) -> str:
    text = _dumped({"key": value}, flow=True)  # a bare scalar would get a document's end marker
    return text.removeprefix("{key:").removesuffix("}\n").strip()


def _dumped(content: Any, flow: bool = False) -> str:
    _yaml(flow).dump(content, text := io.StringIO())
    return text.getvalue()


def _yaml(flow: bool = False) -> YAML:
    yaml = YAML()
    yaml.default_flow_style, yaml.width, yaml.preserve_quotes = flow, 1_000_000, True
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    yaml.representer.add_representer(str, _text)
    return yaml


def _text(dumper: Any, text: str) -> Any:
    """Between braces, ruamel would leave these starts unquoted, and then misread them."""
    style = '"' if text.startswith(("?", ":")) else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)
