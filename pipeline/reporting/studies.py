"""Which models and evaluations belong together, found from their settings and not their names."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from ..params import Params

Groups = dict[str, list[str]]  # from a label to names
Settings = dict[str, Any]  # all that decides a model or an evaluation; its seeds under one key


def models_by_method(params: Params) -> Groups:
    found = defaultdict(list)
    for name, entry in params.models.items():
        found[params.methods[entry.method].chosen_kind].append(name)
    return found


def models_by_seeds(params: Params) -> Groups:
    """Of those that train a decoder. Models that differ only in their seeds are runs of one."""
    return _by_seeds({x: _model(params, x) for x in [*params.models, *params.paired_models]})


def evaluations_by_seeds(params: Params, names: Iterable[str]) -> Groups:
    return _by_seeds({name: _evaluation(params, name) for name in names})


def ablations(params: Params, names: Iterable[str]) -> list[list[str]]:
    """Evaluations of text-only models that differ only in their methods and concepts."""
    found: dict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
    for name in names:
        if model := params.models.get(params.evaluations[name].model):
            shared = _apart_from(_evaluation(params, name), "seeds", "method", "concepts")
            found[shared][name] = model.method, model.concepts
    return [[*group] for group in found.values() if len({*group.values()}) > 1]


def switches(params: Params, model: str) -> str:
    """What an ablation varies, such as `CP 16 (nouns), FA 0.01`."""
    entry = params.models[model]
    method = params.methods[entry.method]
    others = method.model_dump(exclude={"prompts", "neighbours", "noise"}, exclude_defaults=True)
    phrases = [
        f"CP {method.prompts} ({entry.concepts})" if method.prompts else "",
        f"IA {method.neighbours}" if method.neighbours > 1 else "",
        f"FA {method.noise:g}" if method.noise else "",
        *(key if value is True else f"{key} {value}" for key, value in others.items()),
    ]
    return ", ".join(filter(None, phrases)) or "no CP, IA or FA"


def _by_seeds(settings: dict[str, Settings]) -> Groups:
    runs, repeats = defaultdict(list), Counter[str]()
    for name, own in settings.items():
        repeats[repr(own)] += 1  # an entry that repeats another, seeds and all, is no further run
        runs[_apart_from(own, "seeds"), repeats[repr(own)]].append(name)
    groups: Groups = {}
    for first, *others in runs.values():
        label = first.replace(f"-seed{settings[first]['seeds'][0]}", "") if others else first
        groups[first if label in groups or label in settings else label] = [first, *others]
    return groups


def _apart_from(settings: Settings, *keys: str) -> str:
    return repr({key: value for key, value in settings.items() if key not in keys})


def _model(params: Params, name: str) -> Settings:
    if adapted := params.adapted_models.get(name):
        return _model(params, adapted.model) | {"unlabelled": adapted.dataset}
    entry = params.models.get(name) or params.paired_models[name]
    training = params.training_of(name)
    settings: Settings = entry.model_dump() | {"decoder": params.decoder.but(entry.decoder)}
    settings |= {"training": training.but({"seed": 0}), "seeds": [training.seed]}
    if pairs := params.pairs.get(settings.get("pairs", "")):
        settings |= {"pairs": pairs.but({"seed": 0}), "seeds": [training.seed, pairs.seed]}
    return settings


def _evaluation(params: Params, name: str) -> Settings:
    entry, late = params.evaluations[name], params.late_translation(name)
    translator = late and late.model_dump(exclude={"input", "output"})
    test = entry.references, sorted(entry.overrides.items()), translator
    return _model(params, entry.model) | {"test": test}
