"""How strongly proteins bind glycans: regression on 467 targets at once."""

from sklearn.model_selection import KFold, cross_val_score

import ktesn
from bench.data import binding
from bench.results.store import remembered
from bench.results.tables import print_table
from bench.results.tasks import BAG

MODELS = {"bag of labels": ktesn.AutoRegressor(fixed=BAG), "AutoRegressor": ktesn.AutoRegressor()}
READINGS = {"as read by default": {}, 'linkage="node"': {"linkage": "node"}}


def _score(model: str, reading: str) -> float:
    """Each fold runs its own search."""
    folds = KFold(5, shuffle=True, random_state=0)
    return cross_val_score(MODELS[model], *binding(**READINGS[reading]), cv=folds).mean()


def main() -> None:
    def cell(*key: str) -> str:
        return f"{remembered(['binding', *key], lambda: _score(*key)):.3f}"

    rows = [[model, *(cell(model, reading) for reading in READINGS)] for model in MODELS]
    print_table("Binding, mean R² over five folds", ["model", *READINGS], rows)
