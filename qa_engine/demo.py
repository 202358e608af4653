"""A small pool of synthetic decoys, made from a complex that comes with PyMOL."""

import os
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from .errors import PoolqaError
from .geometry.neighbours import near_pairs
from .reading.structure import parse
from .reading.writing import mmcif_text

NOTICE = (
    "The demo pool is synthetic: its models are HIV protease (PDB 1HPV, from PyMOL's data) with "
    "one chain moved at random, and its contact map is made from the original."
)
# How many decoys lie around each pose: its turn in degrees, and their scatter about it.
_POSES = ((12, 0, 5.0), (7, 55, 5.0), (5, 150, 25.0))


def _template() -> Path:
    spec = find_spec("pymol")
    folders = [os.environ.get("PYMOL_DATA", "")]
    folders += [
        f"{place}/{sub}"
        for sub in ("pymol_path/data", "data")
        for place in (spec and spec.submodule_search_locations) or ()
    ]
    for folder in folders:
        if folder and (path := Path(folder, "tut", "1hpv.pdb")).is_file():
            return path
    raise PoolqaError("the demo is made from PyMOL's data; install poolqa with its [pymol] extra")


def demo_files() -> dict[str, bytes]:
    """The decoys and a contact map, `contacts.rr`, by file name."""
    lines = _template().read_bytes().splitlines()
    structure = parse(b"\n".join(line[:66] for line in lines if line.startswith(b"ATOM"))).models[0]
    still, mobile = structure.chains
    atoms, _ = structure.atoms_of(mobile.residues)
    centre = mobile.anchors.mean(axis=0)
    outward = centre - still.anchors.mean(axis=0)
    outward /= np.linalg.norm(outward)
    random = np.random.default_rng(1)
    decoys = []
    for count, turn, scatter in _POSES:
        for spread in np.linspace(0.2, 1.6, count) * scatter:
            # Smooth waves through space bend the chains without breaking them.
            waves = np.sin(structure.xyz @ random.normal(0, 0.12, (3, 6)) + random.uniform(0, 7, 6))
            xyz = structure.xyz + waves @ random.normal(0, 0.25, (6, 3))
            pose = Rotation.from_rotvec(turn * outward + random.normal(0, spread, 3), degrees=True)
            xyz[atoms] = (
                pose.apply(xyz[atoms] - centre) + centre + outward * (turn / 30 + spread / 8)
            )
            xyz = Rotation.from_quat(random.normal(size=4)).apply(xyz - xyz.mean(axis=0))
            decoys.append(mmcif_text(structure, xyz, np.zeros(len(xyz))).encode())
    files = {
        f"decoy_{n:02}.cif": decoys[k] for n, k in enumerate(random.permutation(len(decoys)), 1)
    }

    side = np.repeat([0, 1], [len(still), len(mobile)])
    pairs, distances = near_pairs(np.r_[still.anchors, mobile.anchors], side, 12.0)
    rows = zip(
        pairs[:, 0] + 1,
        pairs[:, 1] + 1 - len(still),
        1 / (1 + np.exp(distances - 7.5)),
        strict=True,
    )
    return files | {"contacts.rr": "".join(f"{i} {j} 0 8 {p:.3f}\n" for i, j, p in rows).encode()}
