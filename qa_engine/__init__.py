"""Quality assessment of pools of predicted structures. Needs neither PyMOL nor Qt.

pool = qa_engine.load_pool("models/")
qa_engine.assess(pool).models.head()
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import PoolqaError

if TYPE_CHECKING:
    from .assessment import Assessment
    from .cache import cache_use
    from .evaluation.compare import compare
    from .evaluation.evaluate import evaluate
    from .evaluation.fitting import fit
    from .evaluation.labelled import load_labelled
    from .reading.loading import load_pool, load_pools
    from .reading.pool import Pool
    from .reporting.html import write_report
    from .reporting.results import read_results, write_results
    from .scoring import assess, assess_all

__version__ = "0.2.0"
__all__ = [
    "Assessment",
    "Pool",
    "PoolqaError",
    "assess",
    "assess_all",
    "cache_use",
    "compare",
    "evaluate",
    "fit",
    "load_labelled",
    "load_pool",
    "load_pools",
    "read_results",
    "write_report",
    "write_results",
]

# Imported on first use: numba and pandas take a second, which `poolqa --help` must not pay.
_HOMES = {
    "Assessment": "assessment",
    "Pool": "reading.pool",
    "assess": "scoring",
    "assess_all": "scoring",
    "cache_use": "cache",
    "compare": "evaluation.compare",
    "evaluate": "evaluation.evaluate",
    "fit": "evaluation.fitting",
    "load_labelled": "evaluation.labelled",
    "load_pool": "reading.loading",
    "load_pools": "reading.loading",
    "read_results": "reporting.results",
    "write_report": "reporting.html",
    "write_results": "reporting.results",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
