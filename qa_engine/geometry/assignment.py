"""The best one-to-one assignment, for use inside kernels, where SciPy's cannot be called."""

import numpy as np

from ..arrays import Array
from ..jit import helper


@helper
def assign(gain: Array, size: int, reals: Array, integers: Array) -> None:
    """Put in integers[0] the row for each column of gain[:size, :size] that maximises the total.

    Shortest augmenting paths with row and column prices (Jonker and Volgenant 1987).
    `reals` and `integers` are scratch space of shape (4, size + 1).
    """
    row_price, column_price, slack = reals[0], reals[1], reals[2]
    owner, previous, visited = integers[0], integers[1], integers[2]
    for column in range(size + 1):
        row_price[column] = column_price[column] = 0.0
        owner[column] = -1
    # Most rows simply take their best column, which leaves few to search for.
    waiting = integers[3]
    unplaced = 0
    for row in range(size):
        favourite, most = 0, gain[row, 0]
        for column in range(1, size):
            favourite = column if gain[row, column] > most else favourite
            most = max(most, gain[row, column])
        row_price[row] = -most
        if owner[favourite] < 0:
            owner[favourite] = row
        else:
            waiting[unplaced] = row
            unplaced += 1
    for new_row in waiting[:unplaced]:
        for column in range(size + 1):
            slack[column] = np.inf
            visited[column] = 0
        at = size  # a spare column holds the new row until a path frees a real one
        owner[at] = new_row
        while owner[at] >= 0:
            visited[at] = 1
            row = owner[at]
            least, nearest = np.inf, -1
            for column in range(size):
                if not visited[column]:
                    cost = -gain[row, column] - row_price[row] - column_price[column]
                    if not cost >= slack[column]:
                        slack[column], previous[column] = cost, at
                    if nearest < 0 or slack[column] < least:
                        least, nearest = slack[column], column
            for column in range(size + 1):
                if visited[column]:
                    row_price[owner[column]] += least
                    column_price[column] -= least
                else:
                    slack[column] -= least
            at = nearest
        while at != size:
            owner[at] = owner[previous[at]]
            at = previous[at]
