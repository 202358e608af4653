"""Choose the constants of `quality` and of the verdict, and measure them on left-out targets.

    python training/choose_quality.py

Each figure is of the shipped functions, with constants chosen without that target in any set. The
tables are GATE's (Cheng lab) for CASP15; their mean pairwise QS-score stands in for dimer_pss.
"""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd

from fit_linear import targets_of
from natives import DATA
from qa_engine import assess, fit, load_labelled, load_pool
from qa_engine.evaluation import metrics
from qa_engine.evaluation.labelled import Labelled, read_table
from qa_engine.scores.quality import DESIGN, estimate, expected_tm, shortlist
from qa_engine.scores.verdict import NEEDED, is_trusted, support_of

COMPLEXES = ("H1140", "H1143", "T231", "7SGM", "2GSK", "7VYR", "1AVO_AB", "1AVO_BD")
MISLEADING = ("T1160o", "T1161o", "T1121o", "T1187o", "T234", "3WFD", "1AK4")
FOLD_GRID = {
    "votes": (4, 5, 6),
    "lift": (0, 0.3, 0.6),
    "slope": (0.9, 1),
    "offset": (0, 0.04, 0.08),
}
COMPLEX_GRID = {
    "interface_share": (0.1, 0.2, 0.35, 0.5),
    "own_confidence": (0, 2, 4, 8),
    "physics_votes": (0, 2),
}
# own_linear is never 0, since it alone orders a pool of two.
CHAIN_GRID = {"linear_votes": (0, 6, 10), "own_linear": (0.5, 2, 4)}


def from_tables(name):
    targets = load_labelled(
        sorted((DATA / "casp_tables" / name).glob("*.csv")), matrix="tm_usalign"
    )
    for target in targets:
        own = target.table
        target.table = pd.DataFrame(
            {
                "plddt": 100 * own["plddt"].where(own["plddt"] > 0),
                "interface_size": own["interface_size_norm"] / 2,  # counts each contact twice
                "length": 1,
                "coverage": own["model_size_norm"],
                "dimer_pss": own.get("mean_pairwise_qs"),
                "ranking_score": own.get("af_confidence"),
                "true_dockq": own.get("true_dockq"),
                "pss": (target.tm.sum(axis=1) - target.tm.diagonal()) / (len(own) - 1),
            }
        ).astype(float)
    return targets


def from_coordinates():
    residues, verdicts, complexes = {}, {}, []
    for folder in [DATA / "complexes" / name for name in (*COMPLEXES, *MISLEADING[4:])] + sorted(
        (DATA / "monomers").glob("*/native.pdb.gz")
    ):
        folder = folder if folder.is_dir() else folder.parent
        native = folder / "native.pdb.gz"
        result = assess(
            load_pool(folder / "models.tar.xz"), reference=native if native.exists() else None
        )
        verdicts[folder.name], table = result.verdict, result.models
        if native.exists():
            by_model = result.residues.groupby("model", observed=True)[
                ["quality", "lddt", "plddt", "true_lddt"]
            ]
            residues[folder.name] = by_model.corr().xs("true_lddt", level=1).mean()
        if folder.name in COMPLEXES:
            given = (
                read_table(folder / "truth.csv").set_index("model")
                if (folder / "truth.csv").exists()
                else {}
            )
            column = next((name for name in ("dockq", "dockq_wave") if name in given), None)
            truth = table["model"].map(given[column]) if column else table["true_dockq"]
            complexes.append(
                Labelled(folder.name, table, truth.to_numpy(), "dockq", result.matrix_of(table))
            )
    chains = targets_of("CASP12") + targets_of("CASP13")
    left_out = fit(chains).predictions  # the shipped weights of `linear` have seen these targets
    for target in chains:
        target.table["linear"] = left_out[target.name]["search"]
    return complexes, chains + targets_of("CAMEO"), pd.DataFrame(residues).T, verdicts


def designs(base, grid):
    return [
        base._replace(**dict(zip(grid, values, strict=True))) for values in product(*grid.values())
    ]


def best_without(name, options, merit, *sets):
    """Each set counts the same: the few pools with coordinates alone have a real dimer_pss."""
    return max(
        options,
        key=lambda o: sum(np.mean([merit(o, t) for t in own if t.name != name]) for own in sets),
    )


def show(title, rows, baselines):
    table = pd.DataFrame(rows)
    print(f"\n{title}")
    for column in table:
        low, high = metrics.interval(table[column].to_numpy())
        changes = [
            metrics.interval((table[column] - table[b]).to_numpy())
            for b in baselines.get(column, ())
        ]
        against = "".join(
            f"; against {b} {x:+.3f} to {y:+.3f}"
            for b, (x, y) in zip(baselines.get(column, ()), changes, strict=True)
        )
        print(f"  {column:26} {table[column].mean():.3f} ({low:.3f} to {high:.3f}){against}")


def main():
    complexes, chains, residues, verdicts = from_coordinates()
    community, inhouse = from_tables("casp15_community"), from_tables("casp15_inhouse")
    found = cache(lambda design, target: estimate(target.table, target.tm, design))

    @cache
    def fold_merit(design, target):
        plain = found(
            DESIGN._replace(votes=design.votes, lift=0, slope=1, offset=0), target
        ).fold_quality
        fold = expected_tm(plain, design)
        return metrics.pearson(fold, target.truth) - np.abs(fold - target.truth).mean()

    @cache
    def rank_merit(design, target):
        truths = [target.truth, *[target.table.get("true_dockq")] * (target in community)]
        judged = [metrics.judge(found(design, target).combined, np.asarray(t)) for t in truths]
        return np.mean([own["pearson"] - 2 * own["loss"] for own in judged])

    @cache
    def chosen(name):
        design = best_without(name, designs(DESIGN, FOLD_GRID), fold_merit, community, inhouse)
        design = best_without(
            name, designs(design, COMPLEX_GRID), rank_merit, community, inhouse, complexes
        )
        return best_without(name, designs(design, CHAIN_GRID), rank_merit, chains)

    print("Chosen on every target:", chosen(""))
    for title, targets in (
        ("41 community", community),
        ("31 AlphaFold", inhouse),
        ("8 complexes", complexes),
        ("51 single chains", chains),
    ):
        rows = []
        for target in targets:
            quality, table, truth = found(chosen(target.name), target), target.table, target.truth
            scores = {
                "quality": quality.combined,
                "fold": quality.fold_quality,
                "pss": table["pss"],
            }
            scores |= {"confidence": table["ranking_score"]} if targets is inhouse else {}
            scores |= (
                {"interface": quality.interface_quality, "icps": table["icps"]}
                if targets is complexes
                else {}
            )
            row = {
                f"{n} {m}": v
                for n, s in scores.items()
                for m, v in metrics.judge(np.asarray(s, float), truth).items()
                if m in ("pearson", "loss")
            }
            if targets in (community, inhouse):
                row |= {
                    f"{name} error": np.abs(scores[name] - truth).mean() for name in ("fold", "pss")
                }
                five = shortlist(int(quality.combined.argmax()), target.tm, quality.vote)
                row["shortlist loss"] = truth.max() - truth[five].max()
                row["pss top five loss"] = truth.max() - truth[np.argsort(-table["pss"])[:5]].max()
            if targets is community:
                row |= {
                    f"{n} DockQ loss": metrics.judge(
                        np.asarray(scores[n]), table["true_dockq"].to_numpy()
                    )["loss"]
                    for n in ("quality", "pss")
                }
            rows.append(row)
        baselines = {
            name: [f"pss {name.partition(' ')[2]}"]
            for name in rows[0]
            if name.startswith(("quality", "fold"))
        }
        baselines |= {
            "shortlist loss": ["pss top five loss"],
            "interface pearson": ["icps pearson"],
            "interface loss": ["icps loss"],
        }
        baselines["quality loss"] += ["confidence loss"] * (targets is inhouse)
        show(title, rows, baselines)

    @cache
    def pick_of(name, target):
        quality = found(chosen(name), target)
        pick = int(quality.combined.argmax())
        return support_of(target.table.assign(**quality._asdict()), pick), target.truth[
            pick
        ] >= metrics.GOOD

    def needed_without(name):
        """The strictest line that still trusts a third of the community pools."""
        supports = [pick_of(name, t)[0] for t in community if t.name != name]
        options = (NEEDED._replace(fold=fold / 100) for fold in range(99, 0, -1))
        return next(o for o in options if np.mean([is_trusted(s, o) for s in supports]) >= 1 / 3)

    print("\nNeeded for trust:", needed_without(""))
    for title, targets in (("community", community), ("AlphaFold", inhouse)):
        picks = {t.name: pick_of(t.name, t) for t in targets}
        trusted = {
            name: right
            for name, (support, right) in picks.items()
            if is_trusted(support, needed_without(name))
        }
        overall = np.mean([right for _, right in picks.values()])
        print(
            f"  {title}: trusts {len(trusted)} of {len(picks)}; "
            f"{sum(trusted.values())} good; all picks {overall:.2f}"
        )
        print("   ", {name: name in trusted for name in MISLEADING if name in picks})
    print(*(f"  {name}: {verdicts[name]}" for name in (*MISLEADING[4:], *COMPLEXES)), sep="\n")
    print(f"\nPlain lDDT to the pool: {residues['lddt'].mean():.3f}", end="")
    with_plddt = residues.dropna()
    print(
        f"\nResidues against true lDDT: {residues['quality'].mean():.3f} on {len(residues)} pools",
        metrics.interval(residues["quality"].to_numpy()),
    )
    print(
        f"  on the {len(with_plddt)} with pLDDT: {with_plddt['quality'].mean():.3f}, "
        f"pLDDT {with_plddt['plddt'].mean():.3f}"
    )


if __name__ == "__main__":
    main()
