"""spaCy's language models, which no package index carries, provided on first use."""

import re
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib import invalidate_caches
from pathlib import Path

import platformdirs
import spacy
from spacy.language import Language

from ..errors import UserError
from ..storage import atomic


def load_spacy(name: str) -> Language:
    """`name` is an installed model, a folder, or a model to fetch."""
    return spacy.load(_provide(name), exclude=["ner", "lemmatizer"])


def _provide(name: str) -> str | Path:
    if spacy.util.is_package(name):
        return name
    if Path(name).is_dir():
        return _model_folder(Path(name))
    if not re.fullmatch(r"[a-z]{2,3}(_[a-z]+){3}", name):
        raise UserError(f"The parser {name!r} is neither a folder nor the name of a spaCy model.")
    kept = platformdirs.user_cache_path("multicap") / "spacy" / name
    if kept.is_dir() or _fetch_with_conda(name, kept):
        return _model_folder(kept)
    download = [sys.executable, "-m", "spacy", "download", name]
    print(f"Fetching {name} with spaCy's downloader.", file=sys.stderr)
    if subprocess.run(download, capture_output=True).returncode == 0:
        invalidate_caches()
        return name
    raise UserError(
        f"The spaCy model {name} could not be fetched. Install it with `{' '.join(download)}`, "
        "or set the concepts' `parser` param to a folder that holds it."
    )


def _fetch_with_conda(name: str, destination: Path) -> bool:
    client = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if client is None:
        return False
    print(f"Fetching {name} from conda-forge.", file=sys.stderr)
    with suppress(subprocess.CalledProcessError), atomic(destination) as scratch:
        command = [client, "create", "--yes", "--prefix", str(scratch), "--no-deps"]
        command += ["--override-channels", "--channel", "conda-forge", f"spacy-model-{name}"]
        if not destination.exists():  # another project may have been quicker
            subprocess.run(command, capture_output=True, check=True)
    return destination.is_dir()


def _model_folder(folder: Path) -> Path:
    """The model itself, which a package keeps further down."""
    if not (configs := sorted(folder.rglob("config.cfg"), key=lambda path: len(path.parts))):
        raise UserError(f"{folder} is not a spaCy model: it has no config.cfg.")
    return configs[0].parent
