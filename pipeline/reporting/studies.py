"""Which models and evaluations belong together, found from their settings and not their names."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from ..params import Params
from .table import late_translation

Groups = dict[str, list[str]]  # from a label to names


def models_by_method(params: Params) -> Groups:
    found = defaultdict(list)
    for name, entry in params.models.items():
        found[params.methods[entry.method].chosen_kind].append(name)
    return found


def models_by_seeds(params: Params) -> Groups:
    """Of those that train a decoder. Models that differ only in their seeds are runs of one."""
    names = [*params.models, *params.paired_models]
    return _by_seeds(params, {name: name for name in names}, lambda name: _recipe(params, name))


def evaluations_by_seeds(params: Params, names: Iterable[str]) -> Groups:
    models = {name: params.evaluations[name].model for name in names}
    return _by_seeds(
        params, models, lambda name: (_recipe(params, models[name]), _test(params, name))
    )


def ablations(params: Params, names: Iterable[str]) -> list[list[str]]:
    """Evaluations of text-only models that differ only in their methods and concepts."""
    found, recipes = defaultdict(list), defaultdict(set)
    for name in names:
        if (model := params.evaluations[name].model) in params.models:
            recipe = _recipe(params, model)
            shared = {key: x for key, x in recipe.items() if key not in ("method", "concepts")}
            key = repr((shared, _test(params, name)))
            found[key].append(name)
            recipes[key].add(repr(recipe))
    return [group for key, group in found.items() if len(recipes[key]) > 1]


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


def _by_seeds(params: Params, models: dict[str, str], settings: Callable[[str], object]) -> Groups:
    """`models` maps each name to its model."""
    runs, repeats = defaultdict(list), Counter[str]()
    for name, model in models.items():
        key = repr(settings(name))
        run = repr((key, _seeds(params, model)))
        repeats[run] += 1  # an entry that repeats another, seeds and all, is no further run
        runs[key, repeats[run]].append(name)
    groups: Groups = {}
    for first, *others in runs.values():
        label = first.replace(f"-seed{_seeds(params, models[first])[0]}", "") if others else first
        groups[first if label in groups or label in models else label] = [first, *others]
    return groups


def _seeds(params: Params, model: str) -> list[int]:
    if adapted := params.adapted_models.get(model):
        return _seeds(params, adapted.model)
    paired = params.paired_models.get(model)
    return [params.training_of(model).seed, *([params.pairs[paired.pairs].seed] if paired else [])]


def _recipe(params: Params, model: str) -> dict[str, Any]:
    """All that decides a model, apart from its seeds."""
    if adapted := params.adapted_models.get(model):
        return adapted.model_dump() | {"model": _recipe(params, adapted.model)}
    entry = params.models.get(model) or params.paired_models[model]
    recipe = entry.model_dump()
    recipe["decoder"] = params.decoder.but(entry.decoder)
    recipe["training"] = params.training_of(model).but({"seed": 0})
    if "pairs" in recipe:
        recipe["pairs"] = params.pairs[recipe["pairs"]].but({"seed": 0})
    return recipe


def _test(params: Params, evaluation: str) -> object:
    """All that decides an evaluation, apart from its model."""
    entry, late = params.evaluations[evaluation], late_translation(params, evaluation)
    translator = late and late.model_dump(exclude={"input", "output"})
    return entry.references, sorted(entry.overrides.items()), translator
