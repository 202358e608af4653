"""Consensus, interface and confidence scores, and the ranking made from them."""
