"""Finding the original of an edited function: the kernel against sets of exact subtrees."""

import ast
import random
import sysconfig
from copy import deepcopy
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

import ktesn
from bench.results.accuracy import BAG_OF_LABELS
from bench.results.selection import SEEDS
from bench.results.tables import percent, print_table
from ktesn.trees import share

N_FUNCTIONS, N_COPIES, LEAST_NODES = 3000, 500, 30
RECIPE = {"normalize": True, "counts": "binary", "max_degree": 8, "epsilon": 0.05}


def _functions() -> list[ast.FunctionDef]:
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_bytes())))
    found = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    forest = ktesn.as_forest(found)
    distinct = np.unique(forest.groups(ordered=False), return_index=True)[1]
    large = distinct[forest.sizes[distinct] >= LEAST_NODES].tolist()
    return [found[index] for index in random.Random(0).sample(large, min(N_FUNCTIONS, len(large)))]


def _edited(function: ast.AST, share_of_names: float, rng: random.Random) -> ast.AST:
    """A copy in which that share of the names became attributes, calls or constants."""

    class Editor(ast.NodeTransformer):
        def visit_Name(self, name: ast.Name) -> ast.AST:
            others = ast.Attribute(name, "x"), ast.Call(name, [], []), ast.Constant(0)
            return rng.choice(others) if rng.random() < share_of_names else name

    return Editor().visit(deepcopy(function))


def _by_exact_subtrees(copies: ktesn.Forest, originals: ktesn.Forest) -> np.ndarray:
    """The cosine between sets of subtrees."""
    both = copies + originals
    subtrees = share(both, ordered=False)
    sets = csr_array(subtrees.counts(both)[::-1])[subtrees.groups].sign()
    overlaps = (sets[: len(copies)] @ sets[len(copies) :].T).toarray()
    return (overlaps / np.sqrt(sets[len(copies) :].sum(axis=1))).argmax(axis=1)


def main() -> None:
    functions = _functions()
    originals, wanted, rows = ktesn.as_forest(functions), np.arange(N_COPIES), []

    def found_first(copies: ktesn.Forest, options: dict[str, object]) -> list[float]:
        kernels = [ktesn.KTESN(**options, random_state=seed) for seed in SEEDS]
        firsts = [ktesn.nearest(copies, originals, 1, kernel=k).indices[:, 0] for k in kernels]
        return [float(np.mean(first == wanted)) for first in firsts]

    for edits in 0.05, 0.15, 0.3:
        rng = random.Random(1)
        copies = ktesn.as_forest([_edited(f, edits, rng) for f in functions[:N_COPIES]])
        scores = (
            found_first(copies, BAG_OF_LABELS | {"max_degree": 8})[:1],
            np.mean(_by_exact_subtrees(copies, originals) == wanted),
            found_first(copies, RECIPE),
        )
        rows.append([f"{edits:.0%}", *map(percent, scores)])
    header = ["names edited", "bag of labels", "exact subtree sets", "KTESN"]
    print_table(f"The original comes first among {len(functions):,} functions, %", header, rows)
