"""What each numeric column of the model table means."""

from typing import NamedTuple


class Column(NamedTuple):
    description: str
    top: float | None = 1.0  # the best possible value, for scores that start at 0
    lower_is_better: bool = False


COLUMNS = {
    "rank": Column("Place in the ranking; 1 is the first pick.", None, lower_is_better=True),
    "quality": Column("The score that ranks: multicom given contact probabilities, else pss."),
    "pss": Column("Mean TM-score to every other model. Misleads when most models share a mistake."),
    "icps": Column("Mean predicted probability of the model's inter-chain contacts."),
    "multicom": Column("A blend of pss and icps; by default 0.6 pss + 0.4 icps."),
    "multicom_rank": Column("The same blend, of the ranks by pss and icps.", None, True),
    "monomer_pss": Column("Mean TM-score of single chains to the other models'. Ignores docking."),
    "dimer_pss": Column("Mean DockQ to the other models, over the contested interfaces."),
    "interface_size": Column("Contacts (CA atoms under 8 Å) in the contested interfaces.", None),
    "mean_lddt": Column("Mean over residues of their CA lDDT against the other models."),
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
CLUSTERS = ("cluster", "fold_cluster", "interface_cluster")
ICPS_WEIGHT = 0.4
