"""What each numeric column of the model table means."""

from typing import NamedTuple


class Column(NamedTuple):
    description: str
    top: float | None = 1.0  # the best possible value, for scores that start at 0
    lower_is_better: bool = False


COLUMNS = {
    "rank": Column("Place in the ranking; 1 is the first pick.", None, lower_is_better=True),
    "quality": Column("The score that ranks: combined, unless another method was chosen."),
    "fold_quality": Column("Estimated TM-score: agreement with the others, by their votes."),
    "interface_quality": Column("Estimated DockQ of the contested interfaces."),
    "combined": Column("The default ranking: consensus plus own_evidence."),
    "consensus": Column("The blend of fold_quality and interface_quality."),
    "own_evidence": Column("What the model's own confidence or linear score adds or takes.", None),
    "vote": Column("The model's weight as a voter; the votes sum to 1.", None),
    "shortlist": Column("Place among five models that cover the alternatives.", None, True),
    "pss": Column("Mean TM-score to every other model. Misleads when most models share a mistake."),
    "icps": Column("Mean predicted probability of the model's inter-chain contacts."),
    "multicom": Column("A blend of pss and icps; by default 0.6 pss + 0.4 icps."),
    "multicom_rank": Column("The same blend, of the ranks by pss and icps.", None, True),
    "monomer_pss": Column("Mean TM-score of single chains to the other models'. Ignores docking."),
    "dimer_pss": Column("Mean DockQ to the other models, over the contested interfaces."),
    "interface_size": Column("Contacts (CA atoms under 8 Å) in the contested interfaces.", None),
    "mean_lddt": Column("Mean over residues of their CA lDDT against the other models."),
    "linear": Column("The single-model score: six weighted penalties; higher is better.", None),
    "dope": Column("DOPE-style energy a residue.", None, lower_is_better=True),
    "goap": Column("GOAP-style energy a residue; it sees orientation too.", None, True),
    "sa": Column("Share of residues whose burial differs from the prediction.", None, True),
    "ss_e": Column("Share of residues that differ from the predicted strands.", None, True),
    "ss_h": Column("Share of residues that differ from the predicted helices.", None, True),
    "contact": Column("Share of the likeliest contacts within chains that are missed.", None, True),
    "interface_energy": Column("GOAP-style energy across the contested interfaces.", None, True),
    "clashes": Column("Pairs of overlapping atoms in 100 residues.", None, lower_is_better=True),
    "plddt": Column("The predictor's own confidence in each residue, averaged.", 100.0),
    "interface_plddt": Column("pLDDT of the residues in the contested interfaces.", 100.0),
    "ptm": Column("The predictor's own estimate of TM-score."),
    "iptm": Column("The predictor's own estimate of TM-score between chains."),
    "ipsae": Column("ipTM-like score from residue pairs with PAE under 10 Å; best contested pair."),
    "pdockq": Column("DockQ estimated from interface pLDDT and size; best contested pair."),
    "pdockq2": Column("DockQ estimated from interface pLDDT and PAE; best contested pair."),
    "lis": Column("Local interaction score, from PAE up to 12 Å; best contested pair."),
    "ranking_score": Column("The predictor's own ranking; each has its own formula.", None),
    "coverage": Column("Share of the target's residues that the model has."),
    "cluster": Column("Models with the same fold and interface; 1 is the largest.", None, True),
    "fold_cluster": Column("Models within TM-score 0.8 of one centre.", None, True),
    "interface_cluster": Column("Models within DockQ 0.49 of one centre.", None, True),
    "true_tm": Column("TM-score to the reference structure."),
    "true_gdt_ts": Column("GDT-TS to the reference structure."),
    "true_lddt": Column("All-atom lDDT to the reference structure."),
    "true_dockq": Column("DockQ to the reference structure."),
    "true_rmsd": Column("CA RMSD to the reference structure, in Å.", None, lower_is_better=True),
}  # fmt: skip

# The first columns of scores.csv. Their names and order are fixed, whether or not they are filled.
FIXED = (
    "model", "rank", "quality", "fold_quality", "interface_quality", "pss", "icps", "multicom",
    "monomer_pss", "dimer_pss", "interface_size", "linear", "dope", "goap", "sa", "ss_e", "ss_h",
    "contact", "cluster", "source",
)  # fmt: skip
FEATURES = ("dope", "goap", "sa", "ss_e", "ss_h", "contact")
ESTIMATES = ("fold_quality", "interface_quality", "combined", "consensus", "own_evidence", "vote")
CLUSTERS = ("cluster", "fold_cluster", "interface_cluster")
WEIGHT_SETS = ("default", "searched", "regressed")  # of linear
ICPS_WEIGHT = 0.4
HADDOCK_SCORE = "HADDOCK score"  # the one ranking_score_type that is an energy
