"""Which examples no kernel should tell apart."""

import numpy as np
from numpy.typing import NDArray

from ktesn.formats import reading_of
from ktesn.trees import Forest
from ktesn.trees.columns import INPUTS


def equal_examples(forest: Forest) -> NDArray[np.int32]:
    """A number for each example, the same where all that a kernel may read is equal."""
    reading = reading_of(forest)
    return forest._groups(INPUTS, ordered=reading is None or reading.sibling_order)
