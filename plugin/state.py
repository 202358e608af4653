"""The pools that are open in PyMOL, and how a session file holds them."""

import base64
import io
import json
import secrets
import zipfile
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import pandas as pd
import pymol
from pymol import cmd

from qa_engine import Assessment, Pool, PoolqaError
from qa_engine.files import pour
from qa_engine.messages import few
from qa_engine.reading.entries import EntryFinder
from qa_engine.reporting.results import from_files, to_files
from qa_engine.scores.ranking import lower_is_better

SESSION_FORMAT = 1
MOST_MODELS_WITH_MATRIX = 2000  # in a session file: 16 MB
# An object carries its model's number in a setting that means nothing to a molecule. Unlike a
# name, that survives renaming; unlike an atom property, it works in open-source PyMOL.
TAG = "gradient_spacing"
_TAGS_A_POOL = 1 << 15
IN_PYMOL = "pymol:"  # the source of a model that is an object of the user's


@dataclass
class View:
    """What the user has asked to see. Objects loaded later are made to match."""

    shown: list[str] = field(default_factory=list)
    sort: list[Any] | None = None  # column, reverse
    colour: dict[str, Any] | None = None
    contacts: dict[str, Any] | None = None
    aligned_on: str = ""
    focus: dict[str, str] = field(default_factory=dict)  # the interface or residues looked at


@dataclass
class Stored:
    """All that a session holds of a pool, apart from its assessment. Models go by name."""

    name: str
    models: dict[str, list[str]]  # source and checksum
    inputs: dict[str, Any]
    limit: int
    first_tag: int = field(default_factory=lambda: (1 + secrets.randbelow(60_000)) * _TAGS_A_POOL)
    options: dict[str, Any] = field(default_factory=dict)  # of the last qa_score
    marks: dict[str, str] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    object_names: dict[str, str] = field(default_factory=dict)  # as last seen
    fingerprints: dict[str, int] = field(default_factory=dict)  # of objects that match their file
    placed: dict[str, list[float]] = field(default_factory=dict)  # the matrix that we applied
    backups: dict[str, str] = field(default_factory=dict)  # colours and representations before
    enabled: dict[str, bool] = field(default_factory=dict)  # before the first qa_show
    tinted: dict[str, int] = field(default_factory=dict)  # cartoon colours before an overlay
    highlight: dict[str, Any] = field(default_factory=dict)  # the sticks and selections we added
    first_order: list[str] = field(default_factory=list)
    view: View = field(default_factory=View)


class OpenPool:
    def __init__(self, stored: Stored, result: Assessment | None, pool: Pool | None = None) -> None:
        self.stored, self.result = stored, result
        self.pool = pool  # as read from its files; None until needed after opening a session
        self.scored_pool: Pool | None = None
        self.files = EntryFinder()
        self.anchors: dict[str, tuple[int, Any]] = {}  # each with a checksum of its object

    @property
    def name(self) -> str:
        return self.stored.name

    @property
    def view(self) -> View:
        return self.stored.view

    @property
    def scores(self) -> Assessment:
        if self.result is None:
            raise PoolqaError(f"{self.name} has no scores yet; run qa_score")
        return self.result

    @property
    def in_view(self) -> str:
        return next(iter(self.view.shown), self.scores.best)

    def tag(self, model: str, name: str) -> None:
        cmd.set(TAG, self.stored.first_tag + list(self.stored.models).index(model), name)
        self.stored.object_names[model] = name

    def objects(self) -> dict[str, str]:
        """The object of each model that has one, in the order of the object list."""
        stored, found = self.stored, dict[str, str]()
        models = list(stored.models)
        for name in cmd.get_names("public_nongroup_objects"):
            number = cmd.get_setting_int(TAG, name) - stored.first_tag
            # A copy of an object has its tag too; the original keeps its name.
            if 0 <= number < len(models) and (
                models[number] not in found or stored.object_names.get(models[number]) == name
            ):
                found[models[number]] = name
        stored.object_names |= found
        return found

    def table(self) -> pd.DataFrame:
        """Every model, scored or not, with its mark and note, in the order of the view."""
        stored = self.stored
        listed = pd.DataFrame({"model": list(stored.models)})
        if self.result is not None:
            unscored = listed[~listed["model"].isin(self.result.names)]
            scored = self.result.models
            listed = scored.copy() if unscored.empty else _with_blank_rows(scored, unscored)
        listed["source"] = [stored.models[model][0] for model in listed["model"].tolist()]
        for column, texts in (("mark", stored.marks), ("note", stored.notes)):
            listed[column] = [texts.get(model, "") for model in listed["model"].tolist()]
        column, reverse = self.view.sort or ("rank", False)
        if column not in listed:
            return listed
        is_text = not pd.api.types.is_numeric_dtype(listed[column])
        ascending = (is_text or lower_is_better(listed, column)) != reverse
        keys = listed[column].replace("", None) if is_text else listed[column]
        return listed.loc[keys.sort_values(ascending=ascending, kind="stable").index]

    def find_model(self, word: str) -> str:
        """The model meant by its name, its object's name or its rank."""
        by_object = {name: model for model, name in self.objects().items()}
        if word in self.stored.models or word in by_object:
            return word if word in self.stored.models else by_object[word]
        ranked = self.scores.models["model"]
        number = "1" if word.lower() == "best" else word
        if number.isdecimal() and 1 <= int(number) <= len(ranked):
            return str(ranked.iloc[int(number) - 1])
        raise PoolqaError(
            f"{self.name} has no model {word!r}; give a name, or a rank up to {len(ranked)}"
        )


def _with_blank_rows(scored: pd.DataFrame, unscored: pd.DataFrame) -> pd.DataFrame:
    whole = {c: "Int64" for c, kind in scored.dtypes.items() if pd.api.types.is_integer_dtype(kind)}
    table = pd.concat([scored.astype(whole), unscored], ignore_index=True)
    texts = [c for c in table if not pd.api.types.is_numeric_dtype(table[c])]
    return table.fillna(dict.fromkeys(texts, ""))


class Pools:
    """The open pools; the last one is the current one."""

    def __init__(self, session: Any) -> None:
        self.session = session
        self._open: list[OpenPool] = []
        if text := getattr(session, "poolqa", None):
            content = json.loads(text)
            if content["format_version"] > SESSION_FORMAT:
                raise PoolqaError(
                    "this session was saved by a newer poolqa; upgrade to use its pools"
                )
            self._open = [_decode(item) for item in content["pools"]]

    def all(self) -> list[OpenPool]:
        """A pool closes when its group and objects are gone, as after `reinitialize`."""
        groups = cmd.get_names("public_group_objects")
        self._open = [pool for pool in self._open if pool.name in groups or pool.objects()]
        return list(self._open)

    def add(self, pool: OpenPool) -> None:
        self._open = [other for other in self._open if other is not pool] + [pool]

    def get(self, name: str = "", *, scored: bool = False) -> OpenPool:
        known = {pool.name: pool for pool in self.all()}
        if not known:
            raise PoolqaError("no pool is open; use qa_load, or qa_score on your own objects")
        if name and name not in known:
            raise PoolqaError(f"no pool {name!r}; open pools: {few(list(known), 8)}")
        pool = known[name or next(reversed(known))]
        self.add(pool)
        if scored:
            _ = pool.scores
        return pool

    def encode(self) -> str:
        return json.dumps(
            {"format_version": SESSION_FORMAT, "pools": list(map(_encode, self.all()))}
        )


def _encode(pool: OpenPool) -> dict[str, Any]:
    item: dict[str, Any] = {"stored": asdict(pool.stored)}
    if result := pool.result:
        too_large = len(result.names) > MOST_MODELS_WITH_MATRIX
        files, item["manifest"] = to_files(replace(result, tm=None) if too_large else result)
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, content in files.items():
                with archive.open(name, "w", force_zip64=True) as file:
                    pour(content, file)
        item["files"] = base64.b64encode(buffer.getvalue()).decode()
    return item


def _decode(item: dict[str, Any]) -> OpenPool:
    stored, result = Stored(**item["stored"] | {"view": View(**item["stored"]["view"])}), None
    if "manifest" in item:
        archive = zipfile.ZipFile(io.BytesIO(base64.b64decode(item["files"])))
        names = archive.namelist()
        result = from_files(
            lambda name: archive.read(name) if name in names else None, item["manifest"]
        )
    return OpenPool(stored, result)


_pools: Pools | None = None


def pools() -> Pools:
    """Those of the current session: opening a .pse replaces `pymol.session`."""
    global _pools
    if _pools is None or _pools.session is not pymol.session:
        _pools = Pools(pymol.session)
    return _pools


def _save(session: dict[str, Any], **_: Any) -> int:
    # Kept on the session object, which PyMOL carries along even where poolqa is not installed.
    if _pools is not None and _pools.session is pymol.session and "session" in session:
        session["session"].poolqa = _pools.encode()
    return 1


pymol._session_save_tasks.append(_save)
