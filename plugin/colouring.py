"""Colours by score. They are set directly, so B-factors keep the predictor's pLDDT."""

from typing import Any

import numpy as np
import pandas as pd
from pymol import cmd

from qa_engine import Assessment, PoolqaError
from qa_engine.columns import CLUSTERS
from qa_engine.reporting.palettes import CATEGORIES, NO_VALUE, Scale, category_colours, colormap
from qa_engine.scores.ranking import lower_is_better

from . import backups, legend, scene
from .legend import Categories
from .scene import DIRECT_RGB
from .state import OpenPool

_POLYMER = 0x08000000  # PyMOL's atom flag
# For each column of the residue table: its title, and its worst and best value.
RESIDUE_SCORES = {
    "quality": ("Predicted quality (lDDT)", 0.4, 1.0),
    "lddt": ("Mean lDDT to the other models", 0.4, 1.0),
    "plddt": ("pLDDT", 40.0, 100.0),
    "interface": ("Share of models with it in an interface", 0.0, 1.0),
    "linear": ("Single-model score", np.nan, np.nan),
    "dope": ("DOPE-style energy", 0.0, -180.0),
    "goap": ("GOAP-style energy", 0.0, -450.0),
    "sa": ("Burial differs from the prediction", 1.0, 0.0),
    "ss_e": ("Strand differs from the prediction", 1.0, 0.0),
    "ss_h": ("Helix differs from the prediction", 1.0, 0.0),
    "contact": ("Share of predicted contacts missed", 1.0, 0.0),
    "true_lddt": ("lDDT to the reference", 0.4, 1.0),
    "error": ("Expected CA error (Å)", 8.0, 0.0),
}


def residue_scores(result: Assessment) -> list[str]:
    table = result.residues
    return [name for name in RESIDUE_SCORES if name in table and table[name].notna().any()]


def colour(
    pool: OpenPool, score: str, by: str, palette: str, minimum: float | None, maximum: float | None
) -> None:
    result = pool.scores
    if by not in ("", "residue", "model"):
        raise PoolqaError(f"by must be residue or model, not {by!r}")
    if score in ("residue", "model"):
        score, by = "quality", by or score
    if score == "quality" and by != "model":
        # A lone model without pLDDT still has the single-model score.
        score = next((s for s in residue_scores(result) if s != "interface"), "quality")
    elif score == "lddt" and by == "model":
        score = "mean_lddt"
    by = by or ("residue" if score in RESIDUE_SCORES or score == "chain" else "model")
    choices = [*residue_scores(result), "chain"] if by == "residue" else result.scores
    if score not in (*choices, "quality"):
        raise PoolqaError(f"no {by} has a value for {score}; choose from {', '.join(choices)}")
    colormap(palette)
    pool.view.colour = {
        "score": score,
        "by": by,
        "palette": palette,
        "minimum": minimum,
        "maximum": maximum,
    }
    paint(pool, pool.objects())
    legend.update(keys(pool))


def key(pool: OpenPool) -> Scale | Categories | None:
    """What the colours mean."""
    if not (choice := pool.view.colour):
        return None
    result, score = pool.scores, choice["score"]
    if score == "chain":
        chains = result.sequences["chain"].tolist()
        return Categories("Chains, by sequence", dict(zip(chains, CATEGORIES, strict=False)))
    if score in CLUSTERS:
        count = int(result.models[score].max())
        names = {str(n): c for n, c in enumerate(CATEGORIES[:count], 1)}
        return Categories(score, names | ({"rest": NO_VALUE} if count > len(CATEGORIES) else {}))
    if choice["by"] == "residue":
        title, worst, best = RESIDUE_SCORES[score]
        if np.isnan(worst):  # its scale depends on the weights
            worst, best = result.residues[score].quantile([0.02, 0.98]).tolist()
    else:
        title = f"quality ({result.method})" if score == "quality" else score
        worst, best = np.nan_to_num(
            [result.models[score].min(), result.models[score].max()]
        ).tolist()
        if lower_is_better(result.models, score):
            worst, best = best, worst
    low, high = sorted((worst, best))
    low, high = (
        end if choice[name] is None else choice[name]
        for name, end in (("minimum", low), ("maximum", high))
    )
    return Scale(title, choice["palette"], *((low, high) if worst <= best else (high, low)))


def keys(pool: OpenPool) -> list[Scale | Categories]:
    from .contact_lines import key as contact_key

    rivals = pool.view.shown[1:]
    overlay = (
        Categories("Overlaid", {m[-28:]: rival_colour(n) for n, m in enumerate(rivals)})
        if rivals
        else None
    )
    return [found for found in (key(pool), contact_key(pool), overlay) if found]


def rival_colour(number: int) -> int:
    """Colours that the quality palette does not use."""
    return (0x009E73, 0xBBBBBB, 0x8E6BBF, 0x8C6D31)[number % 4]


def paint(pool: OpenPool, objects: dict[str, str]) -> None:
    choice, scale = pool.view.colour, key(pool)
    if not choice or not objects:
        return
    result, score = pool.scores, choice["score"]
    backups.remember(pool, objects)

    def colours(values: Any) -> list[int]:
        found = scale.colours(values) if isinstance(scale, Scale) else category_colours(values)
        return list((found + DIRECT_RGB).tolist())

    by_residue: dict[str, dict[scene.Address, int]] = {name: {} for name in objects.values()}
    otherwise = dict.fromkeys(objects.values(), DIRECT_RGB + NO_VALUE)
    if choice["by"] == "model":
        table = result.models[result.models["model"].isin(list(objects))]
        values = (
            table[score].to_numpy(float, na_value=np.nan)
            if score in table
            else np.full(len(table), np.nan)
        )
        otherwise |= zip(table["model"].map(objects), colours(values), strict=True)
    else:
        for model, own in scene.addresses(
            pool, objects, "place" if score == "chain" else score
        ).items():
            values = pd.Series(list(own.values())).to_numpy()
            if score == "chain":
                values = result.target.slot_entity[result.target.slot[values]] % len(CATEGORIES) + 1
            by_residue[objects[model]] = dict(zip(own, colours(values), strict=True))
    for _, selection in scene.batches(objects.values()):
        # Ligands and ions are not judged, so they keep their colours.
        cmd.alter(
            selection,
            "color = by_residue[model].get((segi, chain, resi)) "
            f"or (otherwise[model] if flags & {_POLYMER} else color)",
            space={"by_residue": by_residue, "otherwise": otherwise},
        )
        cmd.recolor(selection)
