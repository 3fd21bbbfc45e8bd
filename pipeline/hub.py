"""Files of pretrained models, from a local folder or the Hugging Face Hub."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import UserError, first_line
from .storage import file_hash, text_hash

OPEN_CLIP_PREFIX = "open_clip:"  # of the name of a backbone that open_clip loads


@contextmanager
def hub_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RuntimeError) as error:
        raise UserError(
            f"Cannot load the pretrained model {name}: {first_line(error)}\n"
            "Check the name and the network, or give a local folder that holds the model."
        ) from error


def commit_of(file: Path) -> str:
    """Of a downloaded file: the hub's cache names a snapshot's folder by its commit."""
    return file.parent.name


def hub_file(name: str, filename: str, revision: str | None = None) -> Path:
    if Path(name).is_dir():
        path = Path(name, filename)
        if not path.is_file():
            raise UserError(f"The folder {name} is not the expected model: it has no {filename}.")
        return path
    from huggingface_hub import hf_hub_download

    with hub_errors(name):
        return Path(hf_hub_download(name, filename, revision=revision))


def weights_identity(folder: Path) -> str:
    """Local weights are known by content, so that they may move but not change unnoticed."""
    files = (p for p in sorted(folder.iterdir()) if p.is_file() and not p.name.startswith("."))
    return "sha256:" + text_hash(" ".join(file_hash(p) for p in files if p.suffix != ".md"))
