"""Compare our ESM-2 with that of `transformers`: python training/check_esm.py MODEL_FOLDER"""

import sys
import time
from pathlib import Path

import numpy as np
import torch
from scipy.special import expit
from transformers import EsmModel

from natives import table
from qa_engine.predictions.esm import Esm

ALPHABET = "....LAGVSERTIDPKQNFYMHWCX"

if __name__ == "__main__":
    ours = Esm(Path(sys.argv[1]))
    theirs = EsmModel.from_pretrained(sys.argv[1], attn_implementation="eager").eval()
    for sequence in table("chains")["sequence"][:3]:
        start = time.process_time()
        found = ours.embed(sequence)
        took = time.process_time() - start
        tokens = torch.tensor([[0, *map(ALPHABET.index, sequence), 2]])
        with torch.no_grad():
            residues = theirs(tokens).last_hidden_state[0, 1:-1].numpy()
            contacts = theirs.predict_contacts(tokens, torch.ones_like(tokens))[0].numpy()
        errors = (
            found.residues - residues,
            expit(found.contacts.sum(axis=2) + ours.contact_bias) - contacts,
        )
        print(
            len(sequence),
            f"residues, {took:.2f} s; largest errors:",
            *(f"{np.abs(e).max():.1e}" for e in errors),
        )
