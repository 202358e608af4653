"""The true scores of a pool's models against a reference structure."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, permutations, product
from math import factorial, prod

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import PoolqaError
from ..geometry.contacts import PlacedAtoms
from ..geometry.dockq import DockqReference, DockqScorer
from ..geometry.gdt import gdt_ts_and_rmsd
from ..geometry.lddt import LddtReference
from ..geometry.tm_score import TMScorer
from ..reading.atom_records import ATOM_NAME
from ..reading.entities import Entity, closest_entity, key_of
from ..reading.entries import Source, as_entry
from ..reading.loading import as_list
from ..reading.merged_chains import reconcile_chains
from ..reading.models import Model, map_structures, read_models, structure_of
from ..reading.pool import Pool, lay_out
from ..reading.region import restrict
from ..reading.structure import Structure
from ..scores.interfaces import PoolContacts, parse_groups
from ..work import Progress, Workers

_IDENTITY = 0.85
_ALL_MAPPINGS = 720  # DockQ tries every chain mapping up to this many, and beyond it swaps


def compare(
    pool: Pool,
    reference: Source,
    *,
    group: Sequence[str] = (),
    capri_peptide: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """TM-score, GDT-TS, RMSD, lDDT and DockQ of each model, the highest TM-score first.

    Scores are shares of the reference's residues. `group` makes chains such as "H+L" one side for
    DockQ. Remarks on how the two were matched are in `attrs["notes"]` of the table.
    """
    return compare_in_detail(pool, reference, group, capri_peptide, Workers(threads, progress))[0]


def compare_in_detail(
    pool: Pool, reference: Source, group: Sequence[str], capri_peptide: bool, workers: Workers
) -> tuple[pd.DataFrame, Array]:
    """The table of `compare`, and the lDDT of each residue on the pool's index."""
    entry = as_entry(reference)
    try:
        both, notes = _with_reference(pool, read_models(entry, entry.read()))
    except PoolqaError as error:
        raise PoolqaError(f"{entry.path}: {error}") from error
    target, native, models = both.target, len(pool), range(len(pool))
    pairs = np.stack([np.arange(len(pool)), np.full(len(pool), native)], axis=1)
    tm, onto_native, _ = TMScorer.of(target, both.anchors).superpose(pairs, workers, by_second=True)
    mappings = np.argsort(onto_native)

    all_atom = _AllAtomLddt(
        PlacedAtoms(both.target, both.residues[native], structure_of(both.models[native]))
    )
    backbones = np.empty((*both.residues.shape, 4, 3), np.float32)

    by_residue = np.full(pool.residues.shape, np.nan, np.float32)

    def measure(model: int, structure: Structure) -> tuple[tuple[float, ...], Array, Array]:
        atoms = PlacedAtoms(both.target, both.residues[model], structure)
        backbones[model] = atoms.backbone()
        if model == native:
            return (), *atoms.dockq_pairs(capri_peptide)
        places = target.places(mappings[model])
        gdt_ts, rmsd = gdt_ts_and_rmsd(both.anchors[model, places], both.anchors[native])
        coverage = atoms.present[places][both.residues[native] >= 0].mean()
        lddt, local = all_atom.score(atoms, places)
        by_row = np.full(len(structure.labels) + 1, np.nan)  # the last is for absent residues
        by_row[atoms.rows[places]], by_row[-1] = local, np.nan
        by_residue[model] = by_row[pool.residues[model]]
        return (gdt_ts, rmsd, lddt, coverage), *atoms.dockq_pairs(capri_peptide)

    found = dict(map_structures(both.models, measure, workers, "Measuring"))
    gdt_ts, rmsd, lddt, coverage = np.array([found[model][0] for model in models]).T
    contacts = [found[model][1] for model in range(len(both))]
    sides = PoolContacts(target, contacts).sides(native, parse_groups(both, as_list(group)))
    scorer = DockqScorer(target, backbones, contacts)
    chains = both.models[native].chains
    order = np.array([chains.index(chain) if chain else 0 for chain in both.chains[native]])
    search = _DockqSearch(
        both, scorer, scorer.reference(native, found[native][2], sides, order), sides
    )
    best = list(workers.map("Comparing interfaces", lambda m: search.best(m, mappings[m]), models))
    table = pd.DataFrame(
        {
            "model": pool.names, "tm": tm.astype(float), "gdt_ts": gdt_ts,
            "rmsd": rmsd, "lddt": lddt,
            "dockq": [dockq for dockq, _ in best],
            "mapping": [_describe(both, model, mappings[model]) for model in models],
            "dockq_mapping": [_describe(both, model, best[model][1]) for model in models],
            "coverage": coverage,
        }
    )  # fmt: skip
    table = table.sort_values("tm", ascending=False, kind="stable", ignore_index=True)
    table.attrs["notes"] = [*notes, f"Normalised by the reference's {all_atom.residues} residues."]
    return table, by_residue


def _with_reference(pool: Pool, references: list[Model]) -> tuple[Pool, list[str]]:
    """The pool with the reference as its last model, on an index that holds all its residues."""
    reference = references[0]
    reference.name = "the reference"
    models = [replace(model) for model in pool.models]
    unscored = {key_of(chain) for model in models for chain in model.chains} - set(pool.entity_of)
    reconcile_chains([*models, reference])
    fresh = {e: Entity(e.polymer, e.sequence, e.numbers) for e in pool.target.entities}
    keys = {key_of(chain): chain for model in models for chain in model.chains}
    entity_of = {key: fresh[pool.entity_of[key]] for key in keys if key in pool.entity_of}
    new = [chain for key, chain in keys.items() if key not in entity_of and key not in unscored]
    for chain in [*new, *reference.chains]:
        known = dict.fromkeys(entity_of.values())
        entity = entity_of.get(key_of(chain)) or closest_entity(chain, known, _IDENTITY)
        entity_of[key_of(chain)] = entity = entity or Entity.of(chain)
        entity.grow(chain)
    both = lay_out([*models, reference], entity_of, reference_last=True)
    held = np.bincount([entity for _, entity in both.namings[-1]], minlength=len(both.target.slots))
    modelled = {entity for naming in both.namings[:-1] for _, entity in naming}
    strangers = [label for label, entity in both.namings[-1] if entity not in modelled]
    if len(strangers) == len(reference.chains):
        raise PoolqaError("none of its chains is about 90% identical to a chain of the models")

    notes = [f"The reference has {len(references)} models; the first is used."] * (
        len(references) > 1
    )
    if strangers:
        notes.append(
            f"Reference chains {', '.join(strangers)} are in no model, and count as missed."
        )
    for index in sorted(modelled):
        if held[index] != both.target.copies[index]:
            notes.append(
                f"Copies of chain {both.entity_labels[index]}: {held[index]} in the reference, "
                f"{both.target.copies[index]} in the models. The best partial match is scored."
            )
    return restrict(both, *pool.region) if pool.region else both, notes


def _describe(both: Pool, model: int, mapping: Array) -> str:
    """Such as "A:B,B:A": each chain of the model, and the reference's chain that it stands for."""
    partners = dict(
        zip((both.chains[model][slot] for slot in mapping), both.chains[-1], strict=True)
    )
    chains = both.models[model].chains
    return ",".join(f"{c.label}:{partner.label}" for c in chains if (partner := partners.get(c)))


class _AllAtomLddt:
    def __init__(self, reference: PlacedAtoms) -> None:
        places = np.flatnonzero(reference.present)
        atoms, owner = reference.structure.atoms_of(reference.rows[places])
        self.residues = len(places)
        self._names, name = np.unique(
            reference.structure.atom_labels[atoms, ATOM_NAME], return_inverse=True
        )
        self._place, self._name = places[owner], name
        self._distances = LddtReference(reference.structure.xyz[atoms], owner)

    def score(self, model: PlacedAtoms, places: Array) -> tuple[float, Array]:
        own_places = np.flatnonzero(model.present)
        atoms, owner = model.structure.atoms_of(model.rows[own_places])
        names = model.structure.atom_labels[atoms, ATOM_NAME]
        name = np.minimum(np.searchsorted(self._names, names), len(self._names) - 1)
        known = self._names[name] == names
        xyz = np.r_[model.structure.xyz, np.full((1, 3), np.nan, np.float32)]
        atom_at = np.full((len(places), len(self._names)), len(xyz) - 1)
        atom_at[own_places[owner[known]], name[known]] = atoms[known]
        partners = atom_at[places[self._place], self._name]
        kept = self._distances.preserved(xyz[None], partners[None])[0]
        kept, counts = (
            np.bincount(self._place, n, len(places)) for n in (kept, self._distances.counts)
        )
        return kept.sum() / max(counts.sum(), 1), kept / np.where(counts, counts, np.nan)


class _DockqSearch:
    """DockQ has its own best chain mapping, which is not always that of the TM-score."""

    def __init__(
        self, both: Pool, scorer: DockqScorer, reference: DockqReference, sides: Array
    ) -> None:
        self._both, self._scorer, self._reference, self._sides = both, scorer, reference, sides
        target = both.target
        groups = [np.flatnonzero(target.slot_entity == e) for e in range(len(target.slots))]
        self._swaps = [list(pair) for group in groups for pair in combinations(group, 2)]
        self._every = None
        if prod(map(factorial, target.slots)) <= _ALL_MAPPINGS:
            self._every = np.array(
                [sum(parts, ()) for parts in product(*map(permutations, groups))]
            )
        held = np.bincount([entity for _, entity in both.namings[-1]], minlength=len(groups))
        copies = np.array(target.copies)
        self._surplus = ((held > copies) & (copies > 0))[target.slot_entity]

    def best(self, model: int, start: Array) -> tuple[float, Array]:
        if len(self._reference.sides) == 0:
            return np.nan, start
        mapping = start
        while True:
            if self._every is None:
                tried = np.tile(mapping, (len(self._swaps) + 1, 1))
                for row, swap in zip(tried[1:], self._swaps, strict=True):
                    row[swap] = row[swap[::-1]]
            else:
                tried = np.r_[[mapping], self._every]
            scores = self._scorer.score(self._reference, np.full(len(tried), model), tried)
            top = int(scores.sum(axis=1).round(6).argmax())
            mapping = tried[top]
            if top == 0 or self._every is not None:
                break
        # Copies that a crystal has beyond the target's are no fault of the model.
        lacking = np.array([self._both.chains[model][slot] is None for slot in mapping])
        spare = [
            side
            for side in set(self._sides)
            if (lacking & self._surplus)[self._sides == side].all()
        ]
        counted = ~np.isin(self._reference.sides, spare).any(axis=1)
        return float(scores[top].sum() / max(counted.sum(), 1)), mapping
