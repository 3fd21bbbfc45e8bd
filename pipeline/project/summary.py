"""What `init` read, and about how long the project's first run will take."""

from collections.abc import Iterable, Sequence
from math import ceil, inf
from pathlib import Path
from statistics import fmean

from ..encoding.cache import EmbeddingCache
from ..encoding.features import MEDIA_PREPROCESSING, TEXT_PREPROCESSING
from ..entries import BackboneParams, CorpusParams
from ..hub import weights_identity
from ..params import Params
from ..reading.corpus import Corpus
from ..reading.dataset import passed_over
from ..reading.folders import visible_files
from ..reading.ids import VIDEO_TYPES, is_media
from ..reading.media import content_key
from ..reading.rows import ItemId
from ..reading.table import shortened
from ..sampling import smallest_hashes
from ..storage import text_hash
from ..text.concepts import everyday_nouns
from .budget import CPU, machine_budget
from .own_columns import unstated_facts

# Seconds for each on two CPU cores, with the default backbone and the small decoder. They follow
# from the rates in docs/performance.md.
SENTENCE, IMAGE, LEARNT_CHARACTER, CAPTION = 0.09, 0.35, 0.00006, 0.05
START = 60  # seconds in which the stages load their libraries
MOST_HASHED = 100_000_000  # bytes of media; the cache's share of the rest is estimated from them

Listed = dict[str, dict[ItemId, str]]  # each data set's items, with their files


def summary(params: Params, corpus: Corpus, datasets: Listed) -> str:
    """Of a project for a user's own corpus."""
    lines = _about_text(params.corpora["own"], corpus)
    identity, everything = _identity(params.backbone), set(corpus.source)
    distinct = smallest_hashes(everything, params.corpora["own"].exact)
    if estimated := len(everything) - len(distinct):
        about = f"the features of {estimated:,} distinct sentences, from the {len(distinct):,} that"
        lines.append(("Estimated", f"{about} are embedded. `--exact all` embeds them all."))
    cache = EmbeddingCache(f"{identity} {TEXT_PREPROCESSING}")
    new = _uncached(distinct, cache)
    cached = [f"{len(distinct) - new:,} of {len(distinct):,} distinct sentences"]
    templates = [x.template for x in params.concepts.values() if x.kind == "everyday"]
    nouns = [text.replace("{concept}", noun) for text in templates for noun in everyday_nouns()]
    seconds = START + (new + _uncached(nouns, cache)) * SENTENCE
    pictures = {name for row in corpus.rows for name in row.pictures if is_media(str(name))}
    if pictures and not params.pairs:
        named = f"the corpus names {_counted(len(pictures), 'picture')}"
        lines.append(
            ("Pairs", f"none, but {named}. `--pairs DIR` learns from those that you have.")
        )
    for name, files in datasets.items():
        entry = params.datasets[name]
        paths = [Path(entry.media, file) for file in files.values()]
        videos = sum(path.suffix.lower().removeprefix(".") in VIDEO_TYPES for path in paths)
        label = "Media" if name == "test" else name.capitalize()
        lines.append((label, _about_media(Path(entry.media), len(paths), videos)))
        share, exact = _cached_share(paths, entry.frames, identity)
        cached.append(f"{'about ' * (not exact)}{share * len(paths):,.0f} of {len(paths):,} files")
        seconds += (1 - share) * (len(paths) + videos * (entry.frames - 1)) * IMAGE
    texts, training = [x for lang in corpus.targets.values() for x in lang if x], params.training
    shown = min(len(texts) * training.epochs, (training.max_steps or inf) * training.batch_size)
    seconds += shown * fmean(map(len, texts)) * LEARNT_CHARACTER
    seconds += sum(len(datasets[x.dataset]) for x in params.evaluations.values()) * CAPTION
    lines += [("Cached", ", ".join(cached)), ("Time", _about_time(seconds / 60, params))]
    return "\n".join(f"{label:<11}{text}" for label, text in lines)


def _uncached(texts: Iterable[str], cache: EmbeddingCache) -> int:
    return len(cache.lacks(f"{key}/v2" for key in cache.lacks(map(text_hash, texts))))


def _about_text(entry: CorpusParams, corpus: Corpus) -> list[tuple[str, str]]:
    parts = [entry.path]
    parts += [", ".join(entry.files.values())] if entry.files else []
    if corpus.captions and not (table := corpus.captions.catalogue.table).roles:
        parts.append(f"column {', '.join(table.name(i) for i, _ in corpus.captions.roles.texts)}")
    parts += [f"split {entry.split}"] if entry.split else []
    targets = {entry.source: corpus.source} | corpus.targets
    counts = (f"{sum(map(bool, texts)):,} {lang}" for lang, texts in targets.items())
    lines = [("Corpus", "; ".join(parts)), ("Sentences", ", ".join(counts))]
    for row in sorted({0, len(corpus.source) // 2}):
        shown = (shortened(texts[row], 200) for texts in targets.values() if texts[row])
        lines.append(("", " = ".join(f'"{text}"' for text in shown)))
    lines += [("Left out", told) for told in corpus.left_out]
    unstated = unstated_facts(corpus)
    for name, values in corpus.facts.items():
        filled = [value for value in values if value]
        counted = f"{_counted(len(set(filled)), 'value')}, such as {shortened(filled[0])}"
        blank = _counted(len(values) - len(filled), "sentence")
        lines.append(("Fact", f"{name}: {counted}; blank for {blank}"))
        if name in unstated:
            lines.append(("", "No sentence states it, so it only tells which rows are alike."))
    for name, cells in corpus.columns.cells.items():
        values, blank = corpus.columns.values(name), _counted(cells.count([]), "sentence")
        counted = f"{_counted(len(values), 'value')}, such as {shortened(values[0])}"
        label = "Keywords" if name == corpus.columns.keywords else "Predict"
        lines.append((label, f"{name}: {counted}; blank for {blank}"))
    return lines


def _about_media(folder: Path, taken: int, videos: int) -> str:
    files = list(visible_files(folder))
    others = [path for path in files if not is_media(path.name)]
    kinds = {"picture": taken - videos, "video": videos}
    text = f"{folder}: {' and '.join(_counted(n, kind) for kind, n in kinds.items() if n)}."
    if unlisted := len(files) - len(others) - taken:
        text += f" Passed over for want of a caption: {unlisted:,}."
    return text + passed_over(others)


def _about_time(estimate: float, params: Params) -> str:
    if machine_budget() != CPU:
        return "not known for a GPU"
    amount, unit = (estimate / 60, "hour") if estimate > 120 else (estimate, "minute")
    rounded = 5 * round(amount / 5) if amount > 20 else ceil(amount)
    text = f"about {_counted(rounded, unit)} on two CPU cores"
    if not params.backbone.name.endswith("base-patch16-224"):
        text += ", if the backbone is as large as the default"
    return text + ", without the translation" * bool(params.translations)


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def _identity(backbone: BackboneParams) -> str:
    """As the loaded backbone will give it."""
    if Path(backbone.name).is_dir():
        return weights_identity(Path(backbone.name))
    return f"{backbone.name}@{backbone.revision}" if backbone.revision else backbone.name


def _cached_share(paths: Sequence[Path], frames: int, identity: str) -> tuple[float, bool]:
    """And whether every file was looked at."""
    keys: list[str] = []
    room = MOST_HASHED
    for path in sorted(paths, key=lambda path: text_hash(path.name)):
        try:
            room -= path.stat().st_size
            if room < 0 and keys:
                break
            keys.append(content_key(path, frames))
        except OSError:  # `embed_media` lists such files
            keys.append("")
    lacking = EmbeddingCache(f"{identity} {MEDIA_PREPROCESSING}").lacks(keys)
    return 1 - len(lacking) / len(keys), len(keys) == len(paths)
