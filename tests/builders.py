"""Small made-up structures, and the files that hold them."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from Bio.SeqUtils import seq3
from scipy.spatial.transform import Rotation

ATOMS = ("N", "CA", "C", "O", "CB")
_OFFSETS = np.array([[-1.2, 0.8, 0], [0, 0, 0], [1.2, 0.8, 0], [1.3, 2, 0], [0, -0.9, 1.2]])


@dataclass(frozen=True)
class Chain:
    id: str
    sequence: str
    xyz: np.ndarray  # (residues, 5, 3)
    numbers: np.ndarray
    segment: str = ""
    bfactors: np.ndarray | None = None

    def __getitem__(self, rows):
        letters = "".join(np.array(list(self.sequence))[rows])
        return replace(self, sequence=letters, xyz=self.xyz[rows], numbers=self.numbers[rows])

    def renamed(self, id, first=None):
        numbers = self.numbers if first is None else np.arange(len(self.sequence)) + first
        return replace(self, id=id, numbers=numbers)

    def mutated(self, *positions):
        letters = list(self.sequence)
        for position in positions:
            letters[position] = "W" if letters[position] != "W" else "A"
        return replace(self, sequence="".join(letters))


def chain_from(id, sequence, trace):
    return Chain(id, sequence, np.asarray(trace)[:, None] + _OFFSETS, np.arange(1, len(trace) + 1))


@cache
def globule(length, seed=0):
    """A compact walk with steps of 3.8 Å that keeps clear of itself."""
    random = np.random.default_rng([length, seed])
    trace = [np.zeros(3)]
    while len(trace) < length:
        steps = random.normal(size=(30, 3))
        tried = trace[-1] + 3.8 * steps / np.linalg.norm(steps, axis=1)[:, None]
        clearance = np.linalg.norm(tried[:, None] - trace, axis=2)[:, :-1].min(axis=1, initial=9)
        trace.append(tried[np.argmin(np.linalg.norm(tried, axis=1) + 99 * (clearance < 5))])
    sequence = "".join(random.choice(list("ACDEFHIKLMNPQRSTVY"), length))
    return chain_from("A", sequence, trace - np.mean(trace, axis=0))


def complex_of(seed=0, **lengths):
    """Chains that touch; those of one length are copies."""
    chains = []
    for number, (id, length) in enumerate(lengths.items()):
        (chain,) = moved([globule(length, seed)], seed + number, about_own_centre=True)
        direction = Rotation.random(random_state=seed + 50 + number).apply([1, 0, 0])
        placed = np.concatenate([c.xyz[:, 1] for c in chains] or [np.full((1, 3), 1e3)])
        while np.linalg.norm(chain.xyz[:, 1, None] - placed, axis=2).min() < 3.5:
            chain = replace(chain, xyz=chain.xyz + 0.5 * direction)
        chains.append(chain.renamed(id))
    return chains


def moved(chains, seed, about_own_centre=False):
    turn = Rotation.random(random_state=seed).as_matrix()
    centre = np.concatenate([chain.xyz[:, 1] for chain in chains]).mean(axis=0)
    target = centre if about_own_centre else np.random.default_rng(seed).normal(0, 30, 3)
    return [replace(chain, xyz=(chain.xyz - centre) @ turn.T + target) for chain in chains]


def noisy(chains, spread, seed):
    """Bent smoothly, so that no bond breaks."""
    random = np.random.default_rng(seed)
    waves, phases = random.normal(0, 0.1, (3, 4)), random.uniform(0, 7, 4)
    sizes = random.normal(0, spread, (4, 3))
    return [replace(c, xyz=c.xyz + np.sin(c.xyz[:, 1:2] @ waves + phases) @ sizes) for c in chains]


def _atoms(chain):
    bfactors = np.zeros(len(chain.sequence)) if chain.bfactors is None else chain.bfactors
    for letter, number, xyz, b in zip(
        chain.sequence, chain.numbers, chain.xyz, bfactors, strict=True
    ):
        for name, point in zip(ATOMS, xyz, strict=True):
            yield name, seq3(letter).upper(), number, point, b


def pdb_text(chains, between="TER\n"):
    blocks = [
        "".join(
            f"ATOM  {serial:5} {' ' + name:<4} {residue} {chain.id:1}{number:4}    "
            f"{x:8.3f}{y:8.3f}{z:8.3f}  1.00{b:6.2f}      {chain.segment:<4}{name[0]:>2}\n"
            for serial, (name, residue, number, (x, y, z), b) in enumerate(_atoms(chain), 1)
        )
        for chain in chains
    ]
    return between.join(blocks) + "END\n"


def cif_text(chains):
    """With its columns in an unusual order, and none for occupancy."""
    items = "Cartn_z label_asym_id label_comp_id Cartn_x label_atom_id label_seq_id Cartn_y"
    header = "".join(f"_atom_site.{item}\n" for item in [*items.split(), "B_iso_or_equiv"])
    rows = "".join(
        f"{z:.3f} {chain.id} {residue} {x:.3f} {name} {number} {y:.3f} {b}\n"
        for chain in chains
        for name, residue, number, (x, y, z), b in _atoms(chain)
    )
    return f"data_test\nloop_\n{header}{rows}#\n"


def write(path, content):
    """`content` is text, bytes, or chains to write in the format of the extension."""
    if isinstance(content, list):
        content = cif_text(content) if path.suffix == ".cif" else pdb_text(content)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def hetatm(name, residue, chain, number, xyz, b=50.0):
    x, y, z = xyz
    return (
        f"HETATM    1 {' ' + name:<4} {residue:>3} {chain}{number:4}    "
        f"{x:8.3f}{y:8.3f}{z:8.3f}  1.00{b:6.2f}           {name[0]}\n"
    )


def write_variants(folder, chains, numbers, suffix="pdb"):
    """Bent copies; in every third the last chain is turned."""
    for number in numbers:
        *rest, last = noisy(chains, 0.6, seed=number)
        if number % 3 == 2:
            (last,) = moved([last], seed=number % 2, about_own_centre=True)
        write(folder / f"m{number}.{suffix}", moved([*rest, last], seed=number))
    return folder
