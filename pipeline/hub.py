"""Files of pretrained models, from a local folder or the Hugging Face Hub."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import UserError, first_line
from .storage import file_hash, text_hash

OPEN_CLIP_PREFIX = "open_clip:"  # of the name of a backbone that open_clip loads
OPEN_CLIP_HUB = f"{OPEN_CLIP_PREFIX}hf-hub:"
OPEN_CLIP_CONFIG = "open_clip_config.json"

_DAMAGED = (
    "One of its files is damaged or cut short. Copy the folder again or, for a model of the hub, "
    "run `hf download --force-download` with its name."
)
# By the name of an error's class, since huggingface_hub has changed its HTTP library before.
_ADVICE = {
    "GatedRepoError": "It is gated. Ask for access on its page, then run `hf auth login`.",
    "RepositoryNotFoundError": (
        "The hub has no such model, or it is private. Check the name, or run `hf auth login`."
    ),
    "RevisionNotFoundError": "It has no such revision. Change `revision` together with the name.",
    "RemoteEntryNotFoundError": "It lacks that file, so it may be another kind of model.",
    "ProxyError": "The proxy refused the request. Check HTTPS_PROXY.",
    "TimeoutException": (
        "The hub did not answer in time. Run it again, or give more seconds in "
        "HF_HUB_ETAG_TIMEOUT and HF_HUB_DOWNLOAD_TIMEOUT."
    ),
    "OfflineModeIsEnabled": "It has not been downloaded yet, and HF_HUB_OFFLINE is set.",
    "HTTPError": "Check the network, or give a local folder that holds the model.",
    "SafetensorError": _DAMAGED,
    "UnpicklingError": _DAMAGED,
    "JSONDecodeError": _DAMAGED,
}


@contextmanager
def hub_errors(name: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # the libraries' own errors have no common base
        cause, advice = _explain(error)
        raise UserError(
            f"Cannot load the pretrained model {name}: {first_line(cause)}\n{advice}"
        ) from error


def _explain(error: BaseException) -> tuple[BaseException, str]:
    """The libraries wrap the error that tells most in others that only say to check the network."""
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    for kind, advice in _ADVICE.items():
        for cause in chain:
            if kind in (base.__name__ for base in type(cause).__mro__):
                return cause, advice
    return error, "Check the name, or give a local folder that holds the whole model."


class Pretrained:
    """A model in a local folder, or one commit of a model of the hub."""

    def __init__(self, name: str, revision: str | None, config: str = "config.json") -> None:
        path, is_local = hub_file(name, config, revision), Path(name).is_dir()
        self.folder = path.parent.resolve()
        self.name = str(self.folder) if is_local else name  # models record it, for use anywhere
        self.revision = None if is_local else commit_of(path)
        with hub_errors(name):
            self.config = dict(json.loads(path.read_bytes()))

    @property
    def identity(self) -> str:
        return f"{self.name}@{self.revision}" if self.revision else weights_identity(self.folder)

    def load(self, class_name: str, **options: Any) -> Any:
        """As that class of transformers."""
        import transformers

        # Loading one tower of a pair would report each weight of the other as unused.
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        with hub_errors(self.name):
            return getattr(transformers, class_name).from_pretrained(
                self.name, revision=self.revision, trust_remote_code=False, **options
            )


def latest_revision(name: str) -> str | None:
    """The commit to pin. A folder has none, and neither has a model and tag of open_clip."""
    if name.startswith(OPEN_CLIP_HUB):
        return commit_of(hub_file(name.removeprefix(OPEN_CLIP_HUB), OPEN_CLIP_CONFIG))
    return None if name.startswith(OPEN_CLIP_PREFIX) else Pretrained(name, None).revision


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
