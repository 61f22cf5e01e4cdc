"""Under metadata routing, a search gets `groups` where GridSearchCV would."""

import numpy as np
import pytest
import sklearn
from reference import classified
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline

from ktesn import KTESN, AutoClassifier, AutoRegressor, GramSearchCV, TreeSVC

TREES, _ = classified(48)
Y, GROUPS = np.arange(48) % 2, np.arange(48) // 4
MODEL, GRID = TreeSVC(KTESN(depth=1, epsilon=0)), {"C": [0.1, 10]}
SEARCHES = {
    "grid": lambda **options: GramSearchCV(MODEL, GRID, **options),
    "classifier": lambda **options: AutoClassifier(kernel=MODEL.kernel, **options),
    "regressor": lambda **options: AutoRegressor(kernel=MODEL.kernel, **options),
}


@pytest.fixture(autouse=True)
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.fixture(params=SEARCHES)
def search(request):
    return SEARCHES[request.param]


def nested(search):
    options = {"cv": GroupKFold(2), "params": {"groups": GROUPS}, "error_score": "raise"}
    return cross_validate(search, TREES, Y, return_estimator=True, **options)


def inner_scores(search):
    return search.cv_results_["mean_test_score"].tolist()


@pytest.mark.parametrize("cv", [GroupKFold(3), StratifiedKFold(3), 3], ids=str)
def test_nested_scores_are_those_of_scikit_learn(cv):
    ours, theirs = (nested(kind(MODEL, GRID, cv=cv)) for kind in (GramSearchCV, GridSearchCV))
    assert ours["test_score"] == pytest.approx(theirs["test_score"])
    for mine, other in zip(ours["estimator"], theirs["estimator"], strict=True):
        assert inner_scores(mine) == pytest.approx(inner_scores(other))


@pytest.mark.parametrize("cv", [GroupKFold(3), None], ids=str)
def test_a_pipeline_passes_groups_on(search, cv):
    routed = make_pipeline(search(cv=cv)).fit(TREES, Y, groups=GROUPS)[-1]
    assert inner_scores(routed) == inner_scores(search(cv=cv).fit(TREES, Y, groups=GROUPS))


def test_the_splitter_may_ask_under_another_name(search):
    cv = GroupKFold(3).set_split_request(groups="author")
    routed = make_pipeline(search(cv=cv)).fit(TREES, Y, author=GROUPS)[-1]
    assert inner_scores(routed) == inner_scores(search(cv=cv).fit(TREES, Y, groups=GROUPS))


def test_a_number_of_automatic_folds_takes_groups_too():
    assert AutoClassifier(cv=3).get_metadata_routing().consumes("fit", ["groups"]) == {"groups"}


def test_the_users_own_request_holds(search):
    declined = search().set_fit_request(groups=False)
    assert not declined.get_metadata_routing().consumes("fit", ["groups"])


def test_a_ranking_is_scored_within_groups():
    outcome = nested(GramSearchCV(MODEL, GRID, scoring="map", cv=GroupKFold(2)))
    _, test = next(GroupKFold(2).split(TREES, Y, GROUPS))
    expected = outcome["estimator"][0].score(TREES[test], Y[test], groups=GROUPS[test])
    assert outcome["test_score"][0] == expected
