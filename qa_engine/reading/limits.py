"""How much input is accepted. docs/inputs.md repeats these."""

from ..errors import PoolqaError

MODELS = 100_000  # of one target
CHAINS = 1_000  # of one target
RESIDUES = 200_000  # of one model
CHAIN_RESIDUES = 40_000
FILES = 2_000_000
FILE_BYTES = 2 << 30
UNPACKED_BYTES = 1 << 40  # of all archives together
NESTING = 4


class TooMuchError(PoolqaError):
    """Stops the whole run, since scoring the part that fits would pass for the whole."""


def check(count: int, limit: int, what: str, error: type[PoolqaError] = TooMuchError) -> None:
    if count > limit:
        raise error(f"{what}: {count:,} is over the limit of {limit:,}")
