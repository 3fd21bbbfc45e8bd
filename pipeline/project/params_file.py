"""Writing params.yaml: a short one with only what a project uses, and changes to one."""

import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, CommentedMap, CommentedSeq

from .. import storage
from ..entries import NO_FILE, MapParams, ReportParams, ThumbnailParams
from ..methods.plus_settings import PlusDecoding
from ..params import Params, load_params
from ..settings import Decoding
from .sections import Entry, Sections, joined

# Not the repository's params.yaml, which starts as a copy of it and which experiments change.
STARTER = Path(__file__).with_name("starter.yaml")
HEADER = "# pipeline/project/starter.yaml explains every key, and has the sections left out here."
WIDTH = 90
SETTINGS = ("backbone", "decoder", "training", "decoding", "scoring")  # the rest hold entries
# What `plus` never reads, apart from `beam_size` for text, where the default serves.
NOT_FOR_PLUS = {"training": ["max_length"], "decoding": ["beam_size", "min_length", "max_length"]}


def merged(changes: Sections) -> dict[str, Any]:
    """`changes` are the project's entries, and go over the starter's settings key by key."""
    starter = YAML(typ="safe", pure=True).load(STARTER)
    unused: Sections = {key: {} for key in starter if key not in ("version", "methods", *SETTINGS)}
    content = joined([starter | unused, changes])
    # Written out, so that they can be seen and changed. A model with pairs sets the others itself.
    unwritten = {*Decoding.model_fields, "detail", "panel", "even", "new_from"}
    content["decoding"] = PlusDecoding().model_dump(exclude=unwritten) | content["decoding"]
    _drop_unused(content)
    for evaluation in content["evaluations"].values():
        # `dvc exp run -S` sets only keys that the file has.
        evaluation["decoding"] = dict.fromkeys(content["decoding"])
        content["thumbnails"][evaluation["dataset"]] = ThumbnailParams().model_dump()
    content["maps"] = dict.fromkeys(_mappable(content), MapParams().model_dump())
    content["reports"] = {"index": ReportParams().model_dump()}
    return content


def _drop_unused(content: dict[str, Any]) -> None:
    used = {model["method"] for model in content["models"].values()}
    content["methods"] = {name: x for name, x in content["methods"].items() if name in used}
    if all(len(model["languages"]) == 1 for model in content["models"].values()):
        del content["decoding"]["follow"]
    if used == {"plus"}:
        for section, keys in NOT_FOR_PLUS.items():
            content[section] = {key: x for key, x in content[section].items() if key not in keys}


def _mappable(content: dict[str, Any]) -> Iterable[str]:
    """For each data set, the first entry of references that the backbone can read."""
    sources = {entry["source"] for entry in content["corpora"].values()}
    found: dict[str, str] = {}
    for name, entry in content["references"].items():
        if entry["lang"] in sources and entry["path"] != NO_FILE:
            found.setdefault(entry["dataset"], name)
    return found.values()


def render(content: dict[str, Any]) -> str:
    """Each section that is not empty, with the first sentence of the starter's comment on it."""
    found = re.findall(r"\n\n(# .*?\.)(?=\s).*?\n(\w+):", STARTER.read_text("utf-8"), re.DOTALL)
    notes = {section: f"  {note}" for note, section in found}
    blocks = [
        _dumped({key: _styled(values, block=True)}).replace("\n", f"{notes.get(key, '')}\n", 1)
        for key, values in content.items()
        if values
    ]
    return "\n".join([HEADER, *blocks])


def _styled(value: Any, block: bool = False) -> Any:
    """A list takes one line, and so does a mapping that fits there or holds only nulls.

    Each is a copy. YAML would write a shared one as an alias, which `dvc exp run -S` changes too.
    """
    if isinstance(value, list):
        (value := CommentedSeq(value)).fa.set_flow_style()
    elif isinstance(value, dict):
        value = CommentedMap({key: _styled(inner) for key, inner in value.items()})
        if not block and (len(_dumped(value)) <= WIDTH or not any(value.values())):
            value.fa.set_flow_style()
    return value


def update_params(
    changes: Sections, remove: Entry | None = None, path: Path = Path("params.yaml")
) -> Params:
    """The file keeps its comments, and all that `changes` does not name."""
    content = _yaml().load(before := path.read_text("utf-8"))
    _update(content, changes)
    for section, names in (remove or {}).items():
        for name in names:
            content.get(section, {}).pop(name, None)
    if content == _yaml().load(before):
        return load_params(path)
    text = _dumped(content)
    # ruamel hangs a comment on the value above it, and drops it with that value.
    text += "".join(f"{note}\n" for note in re.findall(r"(?<!\S)#.*", before) if note not in text)
    with storage.atomic(path) as scratch:
        scratch.write_bytes(text.encode())
        return load_params(scratch)


def _update(old: dict[str, Any], new: dict[str, Any]) -> None:
    for key, value in new.items():
        if isinstance(value, dict) and old.get(key):
            _update(old[key], value)
        elif value != {} and (key not in old or old[key] != value):
            old[key] = value


def _dumped(content: Any) -> str:
    _yaml().dump(content, text := io.StringIO())
    return text.getvalue()


def _yaml() -> YAML:
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 1_000_000, True
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    yaml.representer.add_representer(str, _text)
    return yaml


def _text(dumper: Any, text: str) -> Any:
    """Between braces, ruamel would leave these starts unquoted, and then misread them."""
    style = '"' if text.startswith(("?", ":")) else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)
