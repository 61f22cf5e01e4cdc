"""Trees as nested (label, children) tuples, small enough to enumerate."""

import random

from hypothesis import strategies as st


def trees(labels="ab", max_leaves=5, max_children=3):
    label = st.sampled_from(labels)
    return st.recursive(
        st.tuples(label, st.just(())),
        lambda below: st.tuples(
            label, st.lists(below, min_size=1, max_size=max_children).map(tuple)
        ),
        max_leaves=max_leaves,
    )


def forests(*args, **options):
    return st.lists(trees(*args, **options), min_size=1, max_size=4)


def random_trees(count, seed=0, labels="abcd", most_nodes=9):
    draw = random.Random(seed)

    def grow(size):
        children = []
        while size > 1:
            taken = draw.randint(1, size - 1)
            children.append(grow(taken))
            size -= taken
        return draw.choice(labels), tuple(children)

    return [grow(draw.randint(1, most_nodes)) for _ in range(count)]


def nodes(tree):
    """The subtree at each node, in preorder."""
    yield tree
    for child in tree[1]:
        yield from nodes(child)
