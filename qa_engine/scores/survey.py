"""A pass over every model's atoms and confidence files."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array
from ..geometry.contacts import PlacedAtoms
from ..predictions.pooled import Evidence, EvidencePool, evidence_of
from ..reading.atom_records import CHAIN, INSERTION, NUMBER, RESIDUE_NAME
from ..reading.confidence import read_confidence
from ..reading.models import map_structures
from ..reading.pool import Pool
from ..reading.structure import Structure
from ..work import Workers
from .confidence import believed_plddt, chain_pair_scores, looks_like_plddt


@dataclass
class ModelFacts:
    """Pairs are of places in the pool's index, and other arrays run along that index."""

    contacts: Array
    beta_contacts: Array
    labels: Array | None = None  # segment, chain id, number, insertion code, residue name
    dockq_contacts: Array = field(default_factory=lambda: np.empty((0, 2), np.int32))
    dockq_interface: Array = field(default_factory=lambda: np.empty((0, 2), np.int32))
    plddt: Array | None = None
    plddt_is_guess: bool = False
    plddt_verdict: bool | None = None
    scalars: dict[str, float] = field(default_factory=dict)
    pair_scores: dict[str, Array] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    checksums: dict[str, str] = field(default_factory=dict)  # of the confidence files


@dataclass
class Survey:
    facts: list[ModelFacts]
    backbones: Array | None  # (models, index, 4, 3)
    evidence: EvidencePool


def survey(
    pool: Pool,
    workers: Workers,
    *,
    labels: bool,
    dockq: bool,
    confidence: bool,
    matrices: Sequence[str],
) -> Survey:
    """Gather only what is asked for. `matrices` may name "pae" and "contact_probs"."""
    backbones = np.empty((*pool.residues.shape, 4, 3), np.float32) if dockq else None

    def visit(index: int, structure: Structure) -> tuple[ModelFacts, Evidence | None]:
        atoms = PlacedAtoms(pool.target, pool.residues[index], structure)
        facts, evidence = ModelFacts(atoms.contacts(), atoms.beta_contacts), None
        if labels:
            own = structure.labels[:, [CHAIN, NUMBER, INSERTION, RESIDUE_NAME]]
            facts.labels = np.c_[structure.segments, own][atoms.rows]
        if backbones is not None:
            backbones[index] = atoms.backbone()
            facts.dockq_contacts, facts.dockq_interface = atoms.dockq_pairs()
        if confidence or matrices:
            found = read_confidence(pool.models[index], structure, matrices)
            facts.scalars, facts.problems = found.scalars, found.problems
            facts.checksums = found.checksums
            if found.plddt is not None:
                facts.plddt = atoms.on_index(structure.anchor_atoms, found.plddt)
                facts.plddt_is_guess = found.plddt_is_guess
                if found.plddt_is_guess:
                    facts.plddt_verdict = looks_like_plddt(structure, found.plddt)
            if len(pool.target.slot_entity) > 1:
                facts.pair_scores = chain_pair_scores(atoms, found, pool.target.slot)
            if "contact_probs" in matrices:
                evidence = evidence_of(atoms, found, pool.target)
        return facts, evidence

    gathered, pooled = {}, EvidencePool(pool.target)
    for index, (facts, evidence) in map_structures(pool.models, visit, workers, "Measuring"):
        gathered[index] = facts
        if evidence:
            pooled.add(evidence)
    result = Survey([gathered[index] for index in range(len(pool))], backbones, pooled)
    guesses = [facts for facts in result.facts if facts.plddt_is_guess]
    for facts, keep in zip(
        guesses, believed_plddt([f.plddt_verdict for f in guesses]), strict=True
    ):
        if not keep:
            facts.plddt = None
            facts.pair_scores.pop("pdockq", None)
    return result
