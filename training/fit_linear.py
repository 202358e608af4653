"""Fit the default weights of `linear`, and give the published sets our energies' scale.

    python training/fit_linear.py

The models and true scores are those of the CASP12 pools of KORP (Lopez-Blanco and Chacon 2019) and
of CASP13 server pools. The CAMEO pools are only tested on, as some of their models were built from
predicted contacts.
"""

import numpy as np
import pandas as pd

from natives import DATA
from qa_engine import fit, load_labelled
from qa_engine.columns import FEATURES
from qa_engine.evaluation import metrics
from qa_engine.evaluation.labelled import read_table
from qa_engine.files import PARAMETERS
from qa_engine.reporting.evaluation import describe_summary
from qa_engine.scores.single_model import Weights

PUBLISHED_WEIGHTS = {
    "searched": (4.96, 0.4, 70.65, 65.5, 76.5, 168.16),
    "regressed": (1.50, 1.79, 2.57, 2.54, 1.35, 4.17),
}
PUBLISHED_SCORES = {
    "CASP12": ("-goap", "-korp", "voromqa"),
    "CASP13": ("proq3d", "voromqa", "proq4"),
    "CAMEO": (),
}


def targets_of(group):
    folders = sorted((DATA / "monomers").glob(f"{group}_*/"))
    archives = [folder / "models.tar.xz" for folder in folders if folder.is_dir()]
    targets = load_labelled(archives, column="gdt_ts", weights=PARAMETERS / "weights_default.json")
    for target, archive in zip(targets, archives, strict=True):
        theirs = read_table(archive.with_name("truth.csv")).set_index("model")
        target.table = target.table.join(theirs.add_prefix("their_"), on="model")
    return targets


def scale_of(targets, ours, theirs):
    """The factor that takes differences in our energy to theirs, within targets."""
    x, y = (
        np.concatenate([column - column.mean() for column in columns])
        for columns in (
            [t.table[ours] for t in targets],
            [t.table[theirs] / t.table["length"] for t in targets],
        )
    )
    return float(y.std() / x.std())


def main():
    groups = {group: targets_of(group) for group in PUBLISHED_SCORES}
    found = fit(groups["CASP12"] + groups["CASP13"])
    print(describe_summary(found.summary), found.weights, sep="\n")
    about = "Fitted by random search to GDT-TS on 20 CASP12 and CASP13 targets."
    (PARAMETERS / "weights_default.json").write_bytes(found.weights.as_json(about))
    # No DOPE values were published for these pools; DFIRE's are of like size.
    scales = [
        scale_of(groups["CASP12"], *pair)
        for pair in (("dope", "their_dfire"), ("goap", "their_goap"))
    ]
    published = {}
    for name, weights in PUBLISHED_WEIGHTS.items():
        published[name] = Weights(
            dict(zip(FEATURES, np.multiply(weights, [*scales, 1, 1, 1, 1]).tolist(), strict=True))
        )
        about = (
            f"The published {name} weights; dope times {scales[0]:.3f}, goap times {scales[1]:.3f}."
        )
        (PARAMETERS / f"weights_{name}.json").write_bytes(published[name].as_json(about))

    for group, targets in groups.items():
        for title, limit in (("all models", 1.0), ("GDT-TS up to 0.5", 0.5)):
            rows = {}
            for target in targets:
                table = target.table
                scores = {
                    "linear": found.predictions.get(target.name, {}).get(
                        "search", found.weights.linear(table)
                    )
                }
                scores |= {f"{name} weights": own.linear(table) for name, own in published.items()}
                scores |= {name: -table[name] for name in FEATURES}
                for name in PUBLISHED_SCORES[group]:
                    scores[f"published {name.lstrip('-')}"] = table[f"their_{name.lstrip('-')}"] * (
                        -1 if name[0] == "-" else 1
                    )
                scores = pd.DataFrame(scores)
                same = (scores.notna().all(axis=1) & (target.truth <= limit)).to_numpy()
                if same.sum() >= 5:
                    rows[target.name] = (scores[same], target.truth[same])
            print(
                f"\n{group}, {title}",
                describe_summary(metrics.summarise(metrics.by_target(rows))),
                sep="\n",
            )


if __name__ == "__main__":
    main()
