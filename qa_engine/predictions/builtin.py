"""The built-in predictors: finding ESM-2, and caching what it says of each sequence."""

import functools
import os
from pathlib import Path

import numpy as np

from .. import cache
from ..arrays import Array
from ..errors import PoolqaError
from ..files import PARAMETERS
from ..messages import announce
from ..work import Workers
from . import heads
from .esm import MAX_LENGTH, Esm
from .heads import Predicted

MODEL = "facebook/esm2_t30_150M_UR50D"
_WIDTH = 640


class UnavailableError(Exception):
    """The weights cannot be had. Unlike a wrong option, this does not stop the other scores."""


@functools.cache
def parameters(name: str) -> dict[str, Array]:
    with np.load(PARAMETERS / f"{name}.npz") as stored:
        return {key: value.astype(np.float32) for key, value in stored.items()}


@functools.cache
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


@functools.cache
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

    @functools.cached_property
    def _version(self) -> bytes:
        """A model in a user's folder may be replaced; it is too large to read for a digest."""
        files = Path(self._choice).expanduser().glob("*.safetensors") if self._choice else ()
        stamps = [(file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        return cache.digest(cache.method_version(), self._choice, stamps)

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
        path = cache.place_of("sequences", cache.digest(self._version, sequence)).with_suffix(
            ".npz"
        )
        if (halves := cache.load(path, Predicted._fields)) is None:
            found = predict_in_windows(self._model(), sequence)
            halves = [value.astype(np.float16) for value in found]
            cache.store(path, dict(zip(Predicted._fields, halves, strict=True)))
        return Predicted(*(value.astype(np.float32) for value in halves))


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
