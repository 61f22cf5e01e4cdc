"""Made-up tasks whose answers are known."""

import numpy as np

import ktesn

MOTIFS = {"a": "(M (p) (p))", "b": "(N (q) (q))", "c": "(O (r) (r))"}
QUICK = {"depth": 1, "epsilon": 0, "counts": "sqrt"}  # to fix, so that a search has little to try
QUICK |= {"ordered": False, "parents": False, "idf": False}


def planted(count, seed=0, n_classes=3):
    """Every tree holds the labels of all motifs, but only those of its class are put together."""
    random, names = np.random.default_rng(seed), list(MOTIFS)[:n_classes]
    trees, targets = [], [names[index % n_classes] for index in range(count)]
    for target in targets:
        parts = [MOTIFS[target]]
        for other in names:
            parts += [f"({c})" for c in MOTIFS[other] if c.isalpha() and other != target]
        for _ in range(random.integers(3, 9)):
            random.shuffle(parts)
            below = [parts.pop() for _ in range(min(len(parts), random.integers(0, 3)))]
            parts.append(f"({random.choice(list('wxyz'))} {' '.join(below)})")
        trees.append(f"(root {' '.join(parts)})")
    return ktesn.parse("\n".join(trees), "bracket").replace(targets=targets)


def mirrored(count, seed=0, depth=4):
    """The class is the order of two chains that differ only `depth` levels below their parent."""
    random, trees = np.random.default_rng(seed), []
    chains = ["(c " * (depth - 1) + f"({end})" + ")" * (depth - 1) for end in "ab"]
    for index in range(count):
        parts = [f"(P {chains[index % 2]} {chains[1 - index % 2]})"]
        parts += [f"({a} ({b}))" for a, b in random.choice(list("abcP"), (4, 2))]
        trees.append(f"(root {' '.join(random.permutation(parts))})")
    return ktesn.parse("\n".join(trees), "bracket").replace(targets=np.arange(count) % 2)
