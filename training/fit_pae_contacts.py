"""Fit the formula that turns distance and PAE into a contact probability.

    python training/fit_pae_contacts.py ../shared/data/predictors

The labels are AlphaFold 3's own `contact_probs`, so they are model-labelled. The samples come from
the repositories samuelmurail/af_analysis, KosinskiLab/AlphaPulldown,
DigBioLab/de_novo_binder_scoring and DunbrackLab/IPSAE. Paste the last line into
`qa_engine/predictions/pooled.py`.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from qa_engine import load_pools
from qa_engine.geometry.contacts import PlacedAtoms
from qa_engine.predictions.pooled import pae_features, probability_from_pae
from qa_engine.reading.confidence import read_confidence
from qa_engine.reading.models import map_structures
from qa_engine.work import Workers

SETS = ("fold_*.zip", "af3_local_*", "multi_pdl1*", "ipsae_examples*")


def samples(pool):
    """Rows of distance, PAE and contact_probs, from the models that have both."""

    def rows(index, structure):
        found = read_confidence(pool.models[index], structure)
        if found.pae is None or found.contact_probs is None:
            return np.empty((0, 3))
        atoms = PlacedAtoms(pool.target, pool.residues[index], structure)
        pairs, distance, pae = pae_features(atoms, found)
        return np.c_[distance, pae, found.contact_probs[tuple(found.token_of[atoms.rows][pairs.T])]]

    return np.concatenate([r for _, r in map_structures(pool.models, rows, Workers(), "Reading")])


def fit(targets):
    def loss(parameters):
        total = 0
        for distance, pae, label in (rows.T for rows in targets):
            p = probability_from_pae(distance, pae, parameters).clip(1e-6, 1 - 1e-6)
            total -= np.mean(label * np.log(p) + (1 - label) * np.log(1 - p))
        return total

    bounds = [(0.01, None), (0, None), (None, None), (None, None)]
    return minimize(loss, [0.3, 0.1, 0.1, 0], method="Nelder-Mead", bounds=bounds).x


def main(folder):
    pools = [
        p for glob in SETS for path in sorted(Path(folder).glob(glob)) for p in load_pools(path)
    ]
    targets = {pool.name: rows for pool in pools if len(rows := samples(pool))}
    print(
        "left-out target: Pearson over pairs within 20 Å; mean error over contacts (if all were 1)"
    )
    for name, rows in targets.items():
        distance, pae, label = rows.T
        others = [other for other in targets.values() if other is not rows]
        p, touching = probability_from_pae(distance, pae, fit(others)), distance < 8
        error, plain = np.abs(p - label)[touching].mean(), (1 - label)[touching].mean()
        print(f"{name}: {np.corrcoef(p, label)[0, 1]:.3f}; {error:.3f} ({plain:.3f})")
    print("PAE_PARAMETERS =", tuple(fit(list(targets.values())).round(3).tolist()))


if __name__ == "__main__":
    main(sys.argv[1])
