"""Interface scores made from a predictor's pLDDT and PAE.

ipSAE: Dunbrack 2025. pDockQ: Bryant et al. 2022. pDockQ2: Zhu et al. 2023. LIS: Kim et al. 2024.
All four follow the variants of the IPSAE script, so that numbers can be compared with it.
"""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..errors import PoolqaError
from ..geometry.contacts import PlacedAtoms
from ..geometry.neighbours import near_pairs
from ..reading.confidence import Confidence, read_confidence
from ..reading.models import structure_of
from ..reading.pool import Pool
from ..reading.structure import Structure

IPSAE_CUTOFF = 10.0
_LIS_CUTOFF = 12.0
PAIR_COLUMNS = ("iptm", "ipsae", "pdockq", "pdockq2", "lis")


def looks_like_plddt(structure: Structure, plddt: Array) -> bool | None:
    """Confidence falls towards the surface and along side chains; B-factors and errors rise.

    None if the values could be pLDDT but do not follow burial, as in a lone helix.
    """
    residues = np.flatnonzero(structure.in_polymer)
    anchors = structure.anchor_atoms[residues]
    values = plddt[anchors].astype(float)
    if not values.max() > 35 or len(np.unique(values)) < min(6, len(values) / 2):
        return False
    atoms, owner = structure.atoms_of(residues)
    outward = plddt[atoms] - plddt[anchors][owner]
    if outward.any():
        outward = outward[
            (structure.backbone_atoms()[residues][owner] != atoms[:, None]).all(axis=1)
        ]
        if (outward < 0).sum() < 0.75 * len(outward):
            return False
    near = near_pairs(structure.xyz[anchors], np.arange(len(anchors)), 12.0).pairs
    burial = np.bincount(near.ravel(), minlength=len(anchors))
    return True if np.ptp(burial) > 0 and np.corrcoef(burial, values)[0, 1] > 0 else None


def believed_plddt(verdicts: Sequence[bool | None]) -> list[bool]:
    """Which guesses to keep. A few lookalikes among other B-factors are more likely chance."""
    share = verdicts.count(True) / max(len(verdicts), 1)
    return [share >= 0.8 if verdict is None else verdict and share >= 0.5 for verdict in verdicts]


def chain_pair_scores(atoms: PlacedAtoms, confidence: Confidence, slot: Array) -> dict[str, Array]:
    """Those of PAIR_COLUMNS that the confidences allow, each as a symmetric (slots, slots)."""
    slots = int(slot[-1]) + 1
    places = np.flatnonzero(atoms.present)
    rows = atoms.rows[places]
    held, starts = np.unique(slot[places], return_index=True)
    scores = {}

    def by_slot(table: Array) -> Array:
        full = np.full((slots, slots), np.nan)
        full[np.ix_(held, held)] = table
        return full

    if confidence.pair_iptm is not None and confidence.chain_of is not None:
        chains = confidence.chain_of[rows[starts]]
        table = confidence.pair_iptm[np.ix_(chains, chains)]
        scores["iptm"] = by_slot(np.fmax(table, table.T))
    pae = tokens = None
    if confidence.pae is not None and confidence.token_of is not None and len(places):
        pae, tokens = confidence.pae, confidence.token_of[atoms.rows]
        own = pae.take(tokens[places], axis=0).take(tokens[places], axis=1)
        scores["ipsae"] = by_slot(_ipsae(own, starts, atoms.structure.nucleic[rows[starts]]))
        scores["lis"] = by_slot(_lis(own, starts))
    if confidence.plddt is not None:
        plddt = atoms.on_index(atoms.structure.beta_atoms(), confidence.plddt)
        ends = np.r_[atoms.beta_contacts, atoms.beta_contacts[:, ::-1]].astype(np.intp)

        def summed(first: Array, second_slot: Array, values: Array | None = None) -> Array:
            cells = slot[first] * slots + second_slot
            return np.bincount(cells, values, slots**2).reshape(slots, slots).astype(float)

        contacts = summed(ends[:, 0], slot[ends[:, 1]])
        residue, partner = divmod(np.unique(ends[:, 0] * slots + slot[ends[:, 1]]), slots)
        total, count = summed(residue, partner, plddt[residue]), summed(residue, partner)
        mean_plddt = (total + total.T) / np.maximum(count + count.T, 1)
        x = mean_plddt * np.log10(np.maximum(contacts, 1))
        scores["pdockq"] = (contacts > 0) * (0.724 / (1 + np.exp(-0.052 * (x - 152.611))) + 0.018)
        if pae is not None and tokens is not None:
            terms = 1 / (1 + (pae[tokens[ends[:, 0]], tokens[ends[:, 1]]] / 10) ** 2)
            x = mean_plddt * summed(ends[:, 0], slot[ends[:, 1]], terms) / np.maximum(contacts, 1)
            x = np.maximum(x, x.T)
            scores["pdockq2"] = (contacts > 0) * (
                1.31 / (1 + np.exp(-0.075 * (x - 84.733))) + 0.005
            )
    return scores


def model_pae(pool: Pool, name: str) -> Array:
    """A model's PAE between its scored residues, in file order."""
    if name not in pool.names:
        raise PoolqaError("this model was left out of the scores")
    index = pool.names.index(name)
    rows = np.sort(pool.residues[index][pool.residues[index] >= 0])
    model = pool.models[index]
    found = read_confidence(model, structure_of(model), ["pae"])
    if found.pae is None or found.token_of is None:
        raise PoolqaError(next(iter(found.problems), "this model came without PAE"))
    return found.pae[np.ix_(found.token_of[rows], found.token_of[rows])]


def _ipsae(pae: Array, starts: Array, nucleic: Array) -> Array:
    sizes = np.diff(starts, append=len(pae))
    confident = pae < IPSAE_CUTOFF
    count = np.add.reduceat(confident, starts, axis=1, dtype=np.float32)
    floor = np.where(np.repeat(nucleic, sizes)[:, None] | nucleic, 2, 1).astype(np.float32)
    d0 = np.maximum(floor, 1.24 * np.cbrt(np.maximum(count, 26) - 15) - 1.8)
    terms = confident / (1 + np.square(pae / np.repeat(d0, sizes, axis=1)))
    by_residue = np.add.reduceat(terms, starts, axis=1) / np.maximum(count, 1)
    best = np.maximum.reduceat(by_residue, starts, axis=0)
    return np.maximum(best, best.T)


def _lis(pae: Array, starts: Array) -> Array:
    total, count = (
        np.add.reduceat(
            np.add.reduceat(cells, starts, axis=1, dtype=np.float32), starts, dtype=float
        )
        for cells in (np.maximum(_LIS_CUTOFF - pae, 0), pae <= _LIS_CUTOFF)
    )
    one_way = total / _LIS_CUTOFF / np.maximum(count, 1)
    return (one_way + one_way.T) / 2
