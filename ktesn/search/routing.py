"""Asking for `groups` under scikit-learn's metadata routing."""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

from ktesn._utils.checks import is_integer
from ktesn._utils.declared import internal
from ktesn.search.scoring import RANKINGS


class RoutesGroups(BaseEstimator):
    """A search that asks for `groups` if its folds or its score use them, as GridSearchCV does."""

    cv: Any
    scoring: Any

    def _makes_own_folds(self) -> bool:
        return self.cv is None or is_integer(self.cv)

    @internal
    def get_metadata_routing(self) -> MetadataRequest:
        routing = super().get_metadata_routing()
        if routing.fit.requests["groups"] is None:  # the user has made no request
            of_splitter = get_routing_for_object(self.cv).split.requests.get("groups")
            wanted = of_splitter or self.scoring in RANKINGS or self._makes_own_folds()
            routing.fit.add_request(param="groups", alias=wanted)
        return routing
