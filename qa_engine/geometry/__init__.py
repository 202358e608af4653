"""Superposition, chain mapping and the measures that compare two structures."""
