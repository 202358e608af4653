"""Models against a known structure."""
