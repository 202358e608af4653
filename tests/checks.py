"""Assertions that several test modules share."""

import numpy as np
import pandas as pd

from qa_engine.assessment import TABLES


def assert_identical(found, expected):
    for table in TABLES:
        pd.testing.assert_frame_equal(
            getattr(found, table), getattr(expected, table), check_exact=True
        )
    np.testing.assert_array_equal(found.tm, expected.tm)
    assert (found.verdict, found.notes) == (expected.verdict, expected.notes)


def contents(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }
