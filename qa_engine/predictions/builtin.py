"""The built-in predictors: finding ESM-2, and caching what it says of each sequence."""

import hashlib
import io
import os
import zipfile
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from ..arrays import Array
from ..errors import PoolqaError
from ..files import write_file
from ..work import Workers, announce
from . import heads
from .esm import MAX_LENGTH, Esm
from .heads import Predicted

MODEL = "facebook/esm2_t30_150M_UR50D"
_WIDTH = 640
_PARAMETERS = Path(__file__).parent.parent / "parameters"
_CACHE_BYTES = 1 << 30


class UnavailableError(Exception):
    """The weights cannot be had. Unlike a wrong option, this does not stop the other scores."""


@cache
def parameters(name: str) -> dict[str, Array]:
    with np.load(_PARAMETERS / f"{name}.npz") as stored:
        return {key: value.astype(np.float32) for key, value in stored.items()}


@cache
def find_model() -> Path | str:
    """The model's folder, or why there is none. Only its name goes over the network."""
    from huggingface_hub import hf_hub_download

    def fetch(local: bool) -> Path:
        hf_hub_download(MODEL, "config.json", local_files_only=local)
        return Path(hf_hub_download(MODEL, "model.safetensors", local_files_only=local)).parent

    try:
        return fetch(local=True)
    except OSError:
        announce(f"Downloading {MODEL} from Hugging Face. This happens once and takes 595 MB.")
    try:
        return fetch(local=False)
    except Exception as error:  # the client raises its HTTP library's errors too
        return f"{MODEL} could not be downloaded ({type(error).__name__}); --esm FOLDER uses a copy"


@cache
def _load(folder: Path) -> Esm:
    model = Esm(folder)
    if model.width != _WIDTH:
        raise PoolqaError(f"{folder} is not {MODEL}, which the built-in predictors need")
    return model


class Predictor:
    """`choice` is a folder with the model, "none", or empty for $POOLQA_ESM or Hugging Face."""

    def __init__(self, choice: str | os.PathLike[str] | None, workers: Workers) -> None:
        self._choice = os.fspath(choice or os.environ.get("POOLQA_ESM", ""))
        self._workers = workers
        self._known: dict[str, Predicted] = {}

    @cached_property
    def _cache(self) -> Path:
        return Path(os.environ.get("POOLQA_CACHE") or user_cache_path("poolqa"), "sequences")

    @cached_property
    def _version(self) -> bytes:
        return (_PARAMETERS / "heads.npz").read_bytes() + self._choice.encode(errors="replace")

    def _model(self) -> Esm:
        folder = Path(self._choice).expanduser() if self._choice else find_model()
        if isinstance(folder, str):
            raise UnavailableError(folder)
        return _load(folder)

    def predict(self, sequences: list[str]) -> list[Predicted]:
        if self._choice.lower() == "none":
            raise UnavailableError("the built-in predictors are turned off (--esm none)")
        new = [sequence for sequence in dict.fromkeys(sequences) if sequence not in self._known]
        one_by_one = Workers(1, self._workers.progress)  # the matrix products use every core
        self._known |= zip(
            new, list(one_by_one.map("Predicting from sequence", self._cached, new)), strict=True
        )
        return [self._known[sequence] for sequence in sequences]

    def _cached(self, sequence: str) -> Predicted:
        path = self._cache / f"{hashlib.sha256(self._version + sequence.encode()).hexdigest()}.npz"
        try:
            with np.load(path) as stored:
                halves = {name: stored[name] for name in Predicted._fields}
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            found = predict_in_windows(self._model(), sequence)
            halves = {name: value.astype(np.float16) for name, value in found._asdict().items()}
            np.savez(buffer := io.BytesIO(), **halves)
            with suppress(PoolqaError, OSError):  # a read-only home costs only time
                write_file(path, buffer.getvalue())
                _trim(self._cache)
        return Predicted(**{name: value.astype(np.float32) for name, value in halves.items()})


def _trim(folder: Path) -> None:
    files = sorted(
        ((file.stat(), file) for file in folder.glob("*.npz")), key=lambda f: -f[0].st_mtime
    )
    total = 0
    for status, file in files:
        if (total := total + status.st_size) > _CACHE_BYTES:
            file.unlink(missing_ok=True)


def predict_in_windows(model: Esm, sequence: str, window: int = MAX_LENGTH) -> Predicted:
    """A chain past the model's length is read in overlapping windows, trusted most mid-way."""
    size, weights = len(sequence), parameters("heads")
    if size <= window:
        return heads.predict(weights, sequence, model.embed(sequence))
    taper = np.minimum(np.arange(window), np.arange(window)[::-1]).astype(np.float32) + 1
    both = np.minimum.outer(taper, taper)
    contacts, trust = np.zeros((2, size, size), np.float32)
    residues = np.zeros((size, 5 + model.width), np.float32)
    for start in np.linspace(0, size - window, 2 * (size - 1) // window + 1).astype(int):
        part = slice(start, start + window)
        found = heads.predict(weights, sequence[part], model.embed(sequence[part]))
        residues[part] += (
            taper[:, None] * np.c_[found.states, found.buried, found.accessibility, found.embedding]
        )
        contacts[part, part] += both * found.contacts
        trust[part, part] += both
    residues /= trust.diagonal()[:, None]
    contacts /= np.maximum(trust, 1)
    return Predicted(residues[:, :3], residues[:, 3], residues[:, 4], contacts, residues[:, 5:])
