"""How strongly proteins bind glycans: regression on 467 targets at once."""

from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_predict

import ktesn
from bench.data import BAG, binding
from bench.results.store import remembered
from bench.results.tables import print_table

MODELS = {"bag of labels": ktesn.AutoRegressor(fixed=BAG), "AutoRegressor": ktesn.AutoRegressor()}
READINGS = {"as read by default": {}, 'linkage="node"': {"linkage": "node"}}


def _scores(model: str, reading: str) -> list[float]:
    """R² of all held-out predictions, and its mean over the folds. Each has its own search."""
    glycans, y = binding(**READINGS[reading])
    folds = list(KFold(5, shuffle=True, random_state=0).split(y))
    predicted = cross_val_predict(MODELS[model], glycans, y, cv=folds)
    by_fold = [r2_score(y[test], predicted[test]) for _, test in folds]
    return [r2_score(y, predicted), sum(by_fold) / len(folds)]


def main() -> None:
    def cell(*key: str) -> str:
        return "{:.3f} ({:.3f})".format(*remembered(["binding", *key], lambda: _scores(*key)))

    rows = [[model, *(cell(model, reading) for reading in READINGS)] for model in MODELS]
    print_table("Binding, mean R² over the proteins (and by fold)", ["model", *READINGS], rows)
