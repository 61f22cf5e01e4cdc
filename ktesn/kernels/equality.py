"""Which examples no kernel should tell apart."""

import numpy as np
from numpy.typing import NDArray

from ktesn.trees import Examples, Forest, views_of
from ktesn.trees.columns import INPUTS
from ktesn.trees.sharing import share_numbers


def equal_examples(trees: Forest | Examples) -> NDArray[np.int32]:
    """A number for each example, the same where all that a kernel may read is equal."""
    return share_numbers(
        forest._groups(INPUTS, ordered=forest.reading is None or forest.reading.sibling_order)
        for forest in views_of(trees).values()
    )
