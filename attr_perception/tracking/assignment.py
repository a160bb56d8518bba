"""The best one-to-one choice among a few possible pairs, at a cost that grows with the pairs and not with the table."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from attr_perception.tracking.motion import Floats, Indices

_SMALL_TABLE = 64 * 64


def assign(rows: Indices, columns: Indices, gains: Floats) -> Indices:
    """The positions of the pairs whose gains have the greatest sum, with no row or column twice, by row."""
    open_pairs = (gains > 0).nonzero()[0]
    if not len(open_pairs):
        return open_pairs
    shape = rows.max() + 1, columns.max() + 1
    if shape[0] * shape[1] <= _SMALL_TABLE:
        return _solved(open_pairs, rows[open_pairs], columns[open_pairs], gains)
    own_rows, own_columns, own_gains = rows[open_pairs], columns[open_pairs], gains[open_pairs]
    # A pair that is worth more than the two that it could displace is in every best choice.
    sure = open_pairs[own_gains > _best_rival(own_rows, own_gains) + _best_rival(own_columns, own_gains)]
    rest = open_pairs[~(np.isin(own_rows, rows[sure]) | np.isin(own_columns, columns[sure]))]
    if len(rest):
        packed_rows, packed_columns = (np.unique(each[rest], return_inverse=True)[1] for each in (rows, columns))
        sure = np.append(sure, _solved(rest, packed_rows, packed_columns, gains))
    return sure[rows[sure].argsort()]


def _solved(pairs: Indices, rows: Indices, columns: Indices, gains: Floats) -> Indices:
    pair_at = np.full((rows.max() + 1, columns.max() + 1), -1, np.intp)
    table = np.zeros(pair_at.shape)
    pair_at[rows, columns], table[rows, columns] = pairs, gains[pairs]
    chosen = pair_at[linear_sum_assignment(table, maximize=True)]
    return np.asarray(chosen[chosen >= 0])


def _best_rival(owners: Indices, gains: Floats) -> Floats:
    """For each pair, the greatest gain of another with its owner."""
    best, second = np.zeros((2, owners.max() + 1))
    np.maximum.at(best, owners, gains)
    is_best = gains == best[owners]
    np.maximum.at(second, owners, gains * ~is_best)
    is_sole_best = is_best & (np.bincount(owners, is_best)[owners] == 1)
    return np.where(is_sole_best, second[owners], best[owners])
