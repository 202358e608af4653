"""The errors that poolqa raises on purpose."""


class PoolqaError(ValueError):
    """Input that cannot be used. The message is one line, with the cause and the remedy."""
