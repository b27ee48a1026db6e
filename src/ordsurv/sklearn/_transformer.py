"""What the transformers share: the names of the columns that they make."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ordsurv._arrays import Array
from ordsurv.sklearn._inputs import FrameEstimator, is_frame


class FrameTransformer(TransformerMixin, FrameEstimator):  # type: ignore[misc]
    def _names_out(self, names: dict[Any, str]) -> list[str]:
        """`names` says what each input column is now called."""
        raise NotImplementedError

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        given = [*map(str, self._columns if input_features is None else input_features)]
        if len(given) != len(self._columns):
            raise ValueError(f"input_features should have length equal to {len(self._columns)}")
        if given != [*getattr(self, "feature_names_in_", given)]:
            raise ValueError("input_features is not equal to feature_names_in_")
        return np.array(self._names_out(dict(zip(self._columns, given, strict=True))), object)


def in_kind_of(X: Any, made: pd.DataFrame) -> Any:
    """A frame for a frame, so that the next step finds the sector by name."""
    return made if is_frame(X) else made.to_numpy()
