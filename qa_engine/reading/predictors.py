"""How each predictor names its models and the confidence files beside them.

To add a predictor, add a Layout. If its confidence files use new keys, add those to
`confidence.KEYS`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson

from ..errors import PoolqaError
from .entries import Entry

STRUCTURE_EXTENSION = re.compile(r"\.(pdb\d*|ent|cif|mmcif|pdbx)(\.txt)?$", re.I)
RANKING_FILE = "ranking_debug.json"  # AlphaFold 2's, for all the models of a folder
SIDE_EXTENSIONS = (".json", ".npz", ".npy")


@dataclass(frozen=True)
class Layout:
    """`path` is searched for at the end of a model's path without its extension.

    Its groups fill in the other fields. `seed` and `sample` are recorded; a file that matches
    `twin` is a second copy of the prediction with the same `key` in the same folder.
    """

    predictor: str
    path: str = ""
    header: bytes = b""  # or else recognised by the start of the file
    key: str = ""
    summaries: tuple[str, ...] = ()  # small files: pTM, ipTM, ranking score, pLDDT
    matrices: tuple[str, ...] = ()  # large files: PAE, contact probabilities
    common_name: bool = False  # other programs use such names, so a side file must confirm it
    plddt: bool | None = True  # whether B-factors are pLDDT; None: judge by their values
    ranking: str = "ranking_score"  # what the predictor calls its own ranking score


_AF3 = {
    "summaries": ("{job}summary_confidences.json",),
    "matrices": ("{job}confidences.json",),
}
_SERVER = {
    "summaries": ("{job}_summary_confidences_{sample}.json",),
    "matrices": ("{job}_full_data_{sample}.json",),
}
_COLABFOLD_SCORES = ("{job}_scores_{run}.json", "{job}_unrelaxed_{run}_scores.json")

LAYOUTS = (
    Layout(
        "AlphaFold 3",
        r"seed-(?P<seed>\d+)_sample-(?P<sample>\d+)/(?P<job>[^/]*_|)model",
        summaries=_AF3["summaries"],
        matrices=_AF3["matrices"],
    ),
    Layout(
        "AlphaFold 3",
        r"/(?P<job>[^/]*_seed-(?P<seed>\d+)_sample-(?P<sample>\d+)_)model",
        summaries=_AF3["summaries"],
        matrices=_AF3["matrices"],
    ),
    Layout(
        "AlphaFold 3",
        r"/(?P<job>[^/]*_|)model",
        summaries=_AF3["summaries"],
        matrices=_AF3["matrices"],
        common_name=True,
    ),
    Layout(
        "AlphaFold 2",
        r"/(?:un|(?P<twin>))relaxed_(?P<run>model_(?P<sample>\d+)[^/]*?(?:_pred_(?P<seed>\d+))?)",
        key="{run}",
        summaries=(RANKING_FILE, "confidence_{run}.json"),
        matrices=("pae_{run}.json",),
        ranking="ranking confidence",
    ),
    Layout("AlphaFold 2", r"/ranked_(?P<rank>\d+)(?P<twin>)"),
    Layout(
        "ColabFold",
        r"/(?P<job>[^/]+)_(?:un|(?P<twin>))relaxed_"
        r"(?P<run>[^/]*model_(?P<sample>\d+)(?:_seed_(?P<seed>\d+))?[^/]*)",
        key="{job}/{run}",
        summaries=_COLABFOLD_SCORES,
        matrices=_COLABFOLD_SCORES,
        ranking="0.8 ipTM + 0.2 pTM",
    ),
    Layout(
        "Boltz",
        r"/(?P<run>[^/]+_model_(?P<sample>\d+))",
        summaries=("confidence_{run}.json", "plddt_{run}.npz"),
        matrices=("pae_{run}.npz",),
        common_name=True,
        ranking="confidence_score",
    ),
    Layout(
        "AlphaFold Server",
        r"/(?P<job>fold_[^/]+)_model_(?P<sample>\d+)",
        summaries=_SERVER["summaries"],
        matrices=_SERVER["matrices"],
    ),
    Layout(
        "AlphaFold Server",
        r"/(?P<job>[^/]+)_model_(?P<sample>\d+)",
        summaries=_SERVER["summaries"],
        matrices=_SERVER["matrices"],
        common_name=True,
    ),
    Layout(
        "Chai-1",
        r"/pred\.(?P<run>(?:model_idx|rank)_(?P<sample>\d+))",
        summaries=("scores.{run}.npz", "scores.{run}.json"),
        matrices=("pae.{run}.npy",),
        ranking="aggregate_score",
    ),
    Layout(
        "Protenix",
        r"(?:/seed_(?P<seed>\d+)/predictions)?/(?P<job>[^/]+)_sample_(?P<sample>\d+)"
        r"(?P<twin>_postprocessed)?",
        key="{job}/{sample}",
        summaries=("{job}_summary_confidence_sample_{sample}.json",),
        matrices=("{job}_full_data_sample_{sample}.json",),
        common_name=True,
    ),
    Layout("ClusPro", r"/model\.\d{3}\.(?P<sample>\d+)", plddt=False),
    Layout("HADDOCK", header=rb"REMARK +HADDOCK", plddt=False, ranking="score"),
    Layout("HADDOCK", header=rb"FROM (?:rigidbody|flexref|emref|mdref)_\d", plddt=False),
    Layout("HADDOCK", r"/(?:rigidbody|flexref|emref|mdref)_(?P<sample>\d+)", plddt=False),
    Layout("CASP", header=rb"PFRMAT +TS", plddt=None),
    Layout("ESMFold", header=rb"\APARENT N/A\s+ATOM", plddt=None),
    Layout("ESMFold", header=rb"ESMFOLD", plddt=None),
)
_UNKNOWN = Layout("", plddt=None)
_PATTERNS: list[re.Pattern[Any]] = [
    re.compile(layout.header) if layout.header else re.compile(f"(?:{layout.path})$", re.I)
    for layout in LAYOUTS
]
_MATRIX_END = re.compile(rb"\](?:\s*\])+")
_HADDOCK_SCORE = re.compile(rb"REMARK +HADDOCK score: *(-?\d+\.?\d*)")


@dataclass(frozen=True)
class Origin:
    """What made a model, and where its confidences are."""

    layout: Layout = _UNKNOWN
    seed: int | None = None
    sample: int | None = None
    run: str = ""
    key: str = ""  # equal for the files of one prediction; empty if the name does not tell
    twin: bool = False
    summaries: tuple[Entry, ...] = ()
    matrices: tuple[Entry, ...] = ()
    stated: dict[str, float] = field(default_factory=dict)  # confidences in the model's own file

    @property
    def ranking_label(self) -> str:
        return f"{self.layout.predictor} {self.layout.ranking}"


def stem_of(entry: Entry) -> str:
    return STRUCTURE_EXTENSION.sub("", entry.name)


class Recogniser:
    """Finds each model's predictor and side files among all the files of a run."""

    def __init__(self, models: Sequence[Entry], sides: Sequence[Entry]) -> None:
        self._by_path = {f"{side.folder}/{side.name.lower()}": side for side in sides}
        self._by_name: dict[str, list[Entry]] = defaultdict(list)
        for side in sides:
            self._by_name[side.name.lower()].append(side)
        self._stems = Counter(stem for _, stem in {(m.folder, stem_of(m)) for m in models})
        self._model_folders = {model.folder for model in models}
        self._rankings: dict[str, list[str]] = {}

    def origin(self, entry: Entry, header: bytes) -> Origin:
        return self._origin(entry, stem_of(entry), header)

    def _origin(self, entry: Entry, stem: str, header: bytes, twin: bool = False) -> Origin:
        ending = "/".join(["", *entry.folder.split("/")[-2:], stem])
        for layout, pattern in zip(LAYOUTS, _PATTERNS, strict=True):
            if layout.header:
                if pattern.search(header):
                    score = _HADDOCK_SCORE.search(header)
                    return Origin(
                        layout, stated={"ranking_score": float(score[1])} if score else {}
                    )
                continue
            match = pattern.search(ending)
            if not match:
                continue
            groups = match.groupdict()
            if "rank" in groups and (run := self._ranked_run(entry, int(groups["rank"]))):
                return self._origin(entry, f"unrelaxed_{run}", header, twin=True)
            summaries, matrices = (
                tuple(side for name in names if (side := self._side(entry, name.format(**groups))))
                for names in (layout.summaries, layout.matrices)
            )
            if summaries or matrices or not layout.common_name:
                seed, sample = (
                    int(g) if (g := groups.get(n)) and len(g) < 19 else None
                    for n in ("seed", "sample")
                )
                key = layout.key and f"{entry.folder}/{layout.key.format(**groups)}"
                twin = twin or groups.get("twin") is not None
                run = groups.get("run") or ""
                return Origin(layout, seed, sample, run, key, twin, summaries, matrices)
        return Origin()

    def _side(self, model: Entry, name: str) -> Entry | None:
        if beside := self._by_path.get(f"{model.folder}/{name.lower()}"):
            return beside
        # People keep score files in a folder of their own. That is safe only with unique names.
        found = self._by_name.get(name.lower(), [])
        unique = len(found) == 1 and self._stems[stem_of(model)] == 1
        return found[0] if unique and found[0].folder not in self._model_folders else None

    def _ranked_run(self, model: Entry, rank: int) -> str | None:
        """Which AlphaFold 2 run `ranked_<rank>` is a copy of."""
        if model.folder not in self._rankings:
            ranking = self._side(model, RANKING_FILE)
            try:
                order = read_json(ranking)["order"] if ranking else []
                self._rankings[model.folder] = [str(run) for run in order]
            except (PoolqaError, KeyError, TypeError):
                self._rankings[model.folder] = []  # copies are then found by their coordinates
        order = self._rankings[model.folder]
        return order[rank] if rank < len(order) else None


def read_json(entry: Entry, unwanted: Sequence[str] = ()) -> dict[str, Any]:
    """A JSON object, or the one object in a list. `unwanted` matrices are cut out unparsed."""
    content = entry.read().removeprefix(b"\xef\xbb\xbf")
    for key in unwanted:
        start = re.search(rb'"%s":\s*(?=\[\s*\[)' % key.encode(), content)
        if start and (end := _MATRIX_END.search(content, start.end())):
            content = content[: start.end()] + b"null" + content[end.end() :]
    try:
        try:
            document = orjson.loads(content)
        except orjson.JSONDecodeError:
            # Python's own json module, which the predictors use, writes NaN where JSON has null.
            document = orjson.loads(content.replace(b"NaN", b"null"))
    except orjson.JSONDecodeError as error:
        raise PoolqaError(f"not valid JSON ({error})") from error
    if isinstance(document, list) and len(document) == 1:
        document = document[0]
    if not isinstance(document, dict):
        raise PoolqaError("not a JSON object")
    return document
