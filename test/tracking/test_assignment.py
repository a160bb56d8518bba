import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from attr_perception.tracking.assignment import assign


@pytest.mark.parametrize("seed", range(40))
def test_the_sparse_choice_gains_as_much_as_that_of_the_whole_table(seed):
    random = np.random.default_rng(seed)
    shape = random.integers(1, 200, 2)
    rows, columns = np.nonzero(random.random(shape) < random.uniform(0.3, 6) / shape.max())
    # Whole numbers make ties.
    gains = random.integers(-2, 6, len(rows)).astype(float) if seed % 2 else random.normal(2, 3, len(rows))
    table = np.zeros(shape)
    table[rows, columns] = gains.clip(0)
    chosen = assign(rows, columns, gains)
    assert len(set(rows[chosen])) == len(set(columns[chosen])) == len(chosen) and (gains[chosen] > 0).all()
    assert gains[chosen].sum() == pytest.approx(table[linear_sum_assignment(table, maximize=True)].sum())
