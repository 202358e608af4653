"""The distinct answers in a pool."""

import numpy as np

from ..arrays import Array

_SAME_FOLD = 0.8  # TM-score
_SAME_INTERFACE = 0.49  # DockQ: CAPRI's "medium"


def find_clusters(tm: Array, dockq: Array | None) -> dict[str, Array]:
    """Cluster numbers by fold, by interface, and by both."""
    tie_break = tm.mean(axis=1)
    same_fold = tm >= _SAME_FOLD
    clusters = {"fold_cluster": _around_centres(same_fold, tie_break)}
    if dockq is None:
        return clusters | {"cluster": clusters["fold_cluster"]}
    apart = np.isnan(dockq.diagonal())  # having no interface is one answer too
    same_interface = (dockq + dockq.T >= 2 * _SAME_INTERFACE) | (apart[:, None] & apart)
    clusters["interface_cluster"] = _around_centres(same_interface, tie_break)
    return clusters | {"cluster": _around_centres(same_fold & same_interface, tie_break)}


def _around_centres(alike: Array, tie_break: Array) -> Array:
    """Take the model with the most neighbours, with those, and repeat (Daura et al. 1999)."""
    neighbours = alike.sum(axis=1) + tie_break / 2
    cluster = np.zeros(len(alike), int)
    while not cluster.all():
        centre = np.argmax(np.where(cluster == 0, neighbours, -1))
        members = alike[centre] & (cluster == 0)
        members[centre] = True
        cluster[members] = cluster.max() + 1
        neighbours -= alike[members].sum(axis=0)
    return cluster
