"""The distinct answers in a pool."""

import numpy as np

from ..arrays import Array
from .consensus import either_way

_SAME_FOLD = 0.8  # TM-score
_SAME_INTERFACE = 0.49  # DockQ: CAPRI's "medium"


def find_clusters(tm: Array) -> dict[str, Array]:
    """Cluster numbers by fold."""
    clusters = _around_centres(tm >= _SAME_FOLD, np.arange(len(tm)), tm.mean(axis=1))
    return {"fold_cluster": clusters, "cluster": clusters}


def find_interface_clusters(
    tm: Array, dockq: Array, voters: Array, apart: Array
) -> dict[str, Array]:
    """By interface, and by interface and fold. The models `apart` have none: one answer too."""
    alike = (sum(either_way(dockq, voters)) >= 2 * _SAME_INTERFACE) | (apart[voters, None] & apart)
    tie_break = tm.mean(axis=1)
    return {
        "interface_cluster": _around_centres(alike, voters, tie_break),
        "cluster": _around_centres(alike & (tm[voters] >= _SAME_FOLD), voters, tie_break),
    }


def _around_centres(alike: Array, centres: Array, tie_break: Array) -> Array:
    """Take the centre with the most neighbours, with those, and repeat (Daura et al. 1999).

    `alike` is (centres, models). A model near no centre is a cluster of its own.
    """
    neighbours = alike.sum(axis=1) + tie_break[centres] / 2
    cluster, count = np.zeros(alike.shape[1], int), 0
    while (free := cluster[centres] == 0).any():
        centre = np.argmax(np.where(free, neighbours, -1))
        members = alike[centre] & (cluster == 0)
        members[centres[centre]] = True
        cluster[members] = count = count + 1
        neighbours -= alike[:, np.flatnonzero(members)].sum(axis=1)
    alone = np.flatnonzero(cluster == 0)
    cluster[alone[np.argsort(-tie_break[alone])]] = count + 1 + np.arange(len(alone))
    return cluster
