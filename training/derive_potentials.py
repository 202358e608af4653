"""Derive the DOPE-style and GOAP-style tables: python training/derive_potentials.py

DOPE (Shen and Sali 2006): -ln of the observed distance distribution of two atom types over that of
points in a sphere of the protein's size. GOAP (Zhou and Skolnick 2011): DFIRE, whose reference
grows as r^1.61, plus -ln of the observed over a uniform distribution of five angles.
"""

import numpy as np

from natives import structures
from qa_engine.files import PARAMETERS
from qa_engine.geometry.protein import Protein
from qa_engine.scores import potentials
from qa_engine.scores.potentials import (
    ANGLE_BINS,
    ANGLE_SHAPE,
    ANGLE_UNIT,
    BIN_WIDTH,
    DISTANCE_BINS,
    DISTANCE_SHAPE,
    Tables,
)

REPULSION = 10.0  # kT, for distances that never occur
DFIRE_EXPONENT = 1.61
ANGLE_PSEUDO_COUNT = 10  # in each bin; pulls thinly sampled distributions towards uniform
R = (np.arange(DISTANCE_BINS) + 0.5) * BIN_WIDTH


def sphere_distances(radius):
    return np.where(
        2 * radius > R, 3 * R**2 * (R - 2 * radius) ** 2 * (R + 4 * radius) / (16 * radius**6), 0
    )


def energy(observed, expected):
    """One pseudo-count keeps rare types mild; where none was seen of many expected, it repels."""
    return np.where((observed == 0) & (R < 3), REPULSION, -np.log((observed + 1) / (expected + 1)))


def main():
    angles = np.zeros(ANGLE_SHAPE, np.int32)
    observed, in_spheres = np.zeros(DISTANCE_SHAPE), np.zeros(DISTANCE_SHAPE)
    for _, structure in structures("chains"):
        protein = Protein.of(structure)
        own = np.zeros((*DISTANCE_SHAPE, 2), np.float32)
        potentials.walk(protein, Tables(own, angles), counting=True)
        counts = own[..., 0] + own[..., 0].transpose(1, 0, 2)
        observed += counts
        gyration = np.sqrt(np.square(protein.xyz - protein.xyz.mean(axis=0)).sum(axis=1).mean())
        reference = sphere_distances(np.sqrt(5 / 3) * gyration)
        in_spheres += counts.sum(axis=2, keepdims=True) * reference / reference.sum()

    dope = energy(observed, in_spheres)
    dope -= dope[..., -2:].mean(axis=2, keepdims=True) * (dope < REPULSION)  # zero at the cutoff
    dfire = energy(observed, observed[..., -1:] * (R / R[-1]) ** DFIRE_EXPONENT)
    histograms = angles.reshape(-1, ANGLE_BINS) + ANGLE_PSEUDO_COUNT
    angular = -np.log(histograms / histograms.mean(axis=1, keepdims=True))
    PARAMETERS.mkdir(exist_ok=True)
    np.savez_compressed(
        PARAMETERS / "potentials.npz",
        by_distance=(np.round(np.stack([dope, dfire], axis=-1) * 64) / 64).astype(np.float16),
        by_angle=np.clip(np.round(angular / ANGLE_UNIT), -127, 127)
        .astype(np.int8)
        .reshape(ANGLE_SHAPE),
    )


if __name__ == "__main__":
    main()
