"""What scikit-learn asks of a transformer, without importing it, which takes about a second."""

import reprlib
from dataclasses import fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ktesn._utils.checks import check_choice, is_integer
from ktesn._utils.declared import Declared, internal, is_fitted
from ktesn.io import read_like
from ktesn.trees import Dataset


def _defaults(kind: Any) -> dict[str, Any]:
    """Each parameter of a class with its default, in the order of the signature."""
    parameters = [each for each in fields(kind) if each.init]
    parameters.sort(key=lambda each: bool(each.kw_only))
    return {each.name: each.default for each in parameters}


class Transformer(Declared):
    """A transformer for scikit-learn's pipelines, `clone` and searches, without `BaseEstimator`."""

    @internal
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters. If `deep`, also those of the kernels among them, as ``kernel__depth``."""
        parameters = {name: getattr(self, name) for name in _defaults(type(self))}
        for name, value in [*parameters.items()] if deep else ():
            if isinstance(value, Transformer):
                parameters |= {f"{name}__{key}": each for key, each in value.get_params().items()}
        return parameters

    @internal
    def set_params(self, **parameters: Any) -> Self:
        """Change parameters, including nested ones such as ``k1__depth``."""
        known = _defaults(type(self))
        # The outer ones go first, since they may replace the owners of the nested ones.
        for key in sorted(parameters, key=lambda key: "__" in key):
            name, _, nested = key.partition("__")
            if name not in known or (nested and not hasattr(getattr(self, name), "set_params")):
                raise ValueError(
                    f"Invalid parameter {key!r} for estimator {self!r}. "
                    f"Valid parameters are: {sorted(known)}."
                )
            if nested:
                getattr(self, name).set_params(**{nested: parameters[key]})
            else:
                setattr(self, name, parameters[key])
        return self

    def __repr__(self) -> str:
        changed = []
        for name, default in _defaults(type(self)).items():
            value = getattr(self, name)
            if type(value) is not type(default) or value != default:
                text = repr(value) if isinstance(value, Transformer) else _short(value)
                changed.append(f"{name}={text}")
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return is_fitted(self)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(),
            input_tags=InputTags(two_d_array=False),
        )

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            from sklearn.utils.validation import check_is_fitted

            check_is_fitted(self)

    def _n_columns(self) -> int:
        """The number of columns that `transform` returns."""
        raise NotImplementedError

    @internal
    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        self._require_fitted()
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{column}" for column in range(self._n_columns())], object)

    @internal
    def set_output(self, *, transform: str | None = None) -> Self:
        """Have `transform` return a "pandas" or "polars" table, or by "default" an array."""
        if transform is not None:
            check_choice("transform", transform, ("default", "pandas", "polars"))
            self._sklearn_output_config = {"transform": transform}  # which `clone` copies
        return self

    def _as_output(self, matrix: NDArray[Any], X: Any) -> Any:
        library = getattr(self, "_sklearn_output_config", {}).get("transform", "default")
        if library == "default":
            return matrix
        names = self.get_feature_names_out().tolist()
        if library == "polars":
            import polars

            return polars.DataFrame(matrix, names, orient="row")
        from pandas import DataFrame

        return DataFrame(matrix, X.index if hasattr(X, "iloc") else None, names, copy=False)


def _short(value: Any) -> str:
    """A mapping may hold a whole vocabulary, which is neither sorted nor printed."""
    return f"<{len(value):,} entries>" if isinstance(value, dict) else reprlib.repr(value)


def training_trees(X: Any) -> Dataset:
    """The X of a `fit`, which must not be empty."""
    trees = read_like(X, None)
    if not len(trees):
        raise ValueError("there are no trees to fit")
    return trees


def draw_seed(random_state: Any) -> int:
    """The seed for one fit: `random_state` itself if it is an integer, or else one drawn now."""
    if isinstance(random_state, np.random.RandomState) or random_state is None:
        return int((random_state or np.random).randint(2**31 - 1))
    if not is_integer(random_state) or random_state < 0:
        raise ValueError(
            f"random_state must be an integer of at least 0, or None, not {random_state!r}"
        )
    return int(random_state)
