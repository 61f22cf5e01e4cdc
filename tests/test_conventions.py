"""scikit-learn's own estimator checks.

They feed tables, so here a table's row is read as a one-node tree with the row as its features.
Checks of how tables themselves are validated cannot apply.
"""

import warnings

import numpy as np
import pytest
from sklearn.utils.estimator_checks import estimator_checks_generator

import ktesn
from ktesn.estimators.base import TreeEstimator
from ktesn.io import matching, objects

KERNEL = ktesn.KTESN(epsilon=2, input_scaling=0.3, exponent="psd", normalize=True)
ESTIMATORS = [
    KERNEL,
    ktesn.TreeSVC(KERNEL, tol=1e-9),
    ktesn.TreeESN(),
    ktesn.TreeESNClassifier(n_units=30, input_scaling=0.3),
    ktesn.TreeESNRegressor(n_units=30, input_scaling=0.1),
    ktesn.TreeNystroem(KERNEL, 10),
    ktesn.TreeHasher(n_features=64),
    ktesn.AutoClassifier(cv=2, kernel=KERNEL, fixed={"gamma": None, "C": 10, "multi_class": "ovr"}),
    ktesn.AutoRegressor(cv=2, kernel=KERNEL, fixed={"gamma": None, "alpha": 0.1}),
    ktesn.GramSearchCV(ktesn.TreeSVC(KERNEL, tol=1e-9), {"C": [10]}, cv=2),
]
ABOUT_TABLES = (
    "check_array_api_input",
    "check_complex_data",
    "check_dtype_object",
    "check_estimator_sparse",
    "check_estimators_empty_data_messages",
    "check_fit1d",
    "check_fit2d_predict1d",
    "check_n_features_in",
)
# Its machines stop at LIBSVM's tolerance, and scikit-learn exempts its own SVC too.
TO_SEVEN_DIGITS = ktesn.AutoClassifier, "check_sample_weight_equivalence_on_dense_data"


def _rows_as_trees(table):
    table = np.asarray(table)
    zeros = np.zeros(len(table), int)
    return list(ktesn.Forest(["row"], zeros, zeros, features=table))


def _tags_for_tables(kernel, usual=ktesn.TreeKernel.__sklearn_tags__):
    tags = usual(kernel)
    tags.input_tags.two_d_array = True
    return tags


def _take_tables(patch):
    patch.delattr(TreeEstimator, "__sklearn_tags__")
    patch.setattr(ktesn.TreeKernel, "__sklearn_tags__", _tags_for_tables)
    patch.setattr(objects, "_known_trees", _rows_as_trees)
    patch.setattr(matching, "_views_in", lambda X, expected: {})


def _checks():
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* does not inherit from")  # a kernel must not import it
        _take_tables(patch)
        pairs = [pair for each in ESTIMATORS for pair in estimator_checks_generator(each)]
    return [
        pytest.param(estimator, check, id=f"{type(estimator).__name__}-{check.func.__name__}")
        for estimator, check in pairs
        if not check.func.__name__.startswith(ABOUT_TABLES)
        and (type(estimator), check.func.__name__) != TO_SEVEN_DIGITS
    ]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("estimator", "check"), _checks())
def test_scikit_learn_check(estimator, check, monkeypatch):
    _take_tables(monkeypatch)
    check(estimator)
