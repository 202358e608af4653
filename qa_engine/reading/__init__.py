"""Files into pools: archives, structure formats, predictor layouts and sequences."""
