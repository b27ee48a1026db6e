"""What every estimator shares: scikit-learn's checks, and frames as users have them."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.utils.estimator_checks import check_estimator

from ordsurv import credit, datasets
from ordsurv import sklearn as sk

MODELS = [
    sk.RoundedRegressor(),
    sk.CostSensitiveClassifier(),
    sk.OrdinalDecomposition(),
    sk.OrdinalClassifier(),
    sk.ThresholdClassifier(),
    sk.OrdinalRegressor(),
    sk.StackedAverageRegressor([("ridge", Ridge())], LinearRegression(), cv=2),
    sk.RatingRegressor(cv=2),
    sk.CoxEstimator(),
    sk.ParametricEstimator(),
]
TRANSFORMERS = [sk.RatingFeatures(), sk.SectorRelative(), sk.RatioScaler()]


def name_of(estimator):
    return type(estimator).__name__


def accounts():
    data = datasets.firm_accounts(80, years=1).data
    X = data[["sector", "equity_volatility", "cash", "debt"]].set_axis(data.index[::-1] + 5)
    X["sector"] = X["sector"].mask(np.arange(80) % 20 == 0)
    return X, np.digitize(credit.notch(data["rating"]), [8, 11]) + 1


@pytest.mark.filterwarnings("ignore::ordsurv.ConvergenceWarning")  # its classes are separated
@pytest.mark.parametrize("estimator", MODELS + TRANSFORMERS, ids=name_of)
def test_scikit_learns_checks(estimator):
    expected = {}
    if is_classifier(estimator):
        expected["check_classifiers_classes"] = "its text labels have no order"
    if isinstance(estimator, sk.OrdinalRegressor):
        expected["check_regressors_no_decision_function"] = "it has predict_proba"
    results = check_estimator(estimator, expected_failed_checks=expected, on_skip=None)
    assert {result["check_name"] for result in results if result["status"] == "xfail"} == {
        *expected
    }


@pytest.mark.parametrize("estimator", MODELS, ids=name_of)
def test_frames_with_text_and_gaps(estimator):
    X, y = accounts()
    before, model = X.copy(), clone(estimator).fit(X, y)
    expected = model.predict(X)
    pd.testing.assert_frame_equal(X, before)
    untidy = X.assign(sector=" " + X["sector"].str.upper(), extra=1).iloc[:, ::-1]
    for found in [
        model.predict(untidy),
        model.predict(X.convert_dtypes()),
        clone(estimator).fit(pl.from_pandas(X), pl.Series(y)).predict(pl.from_pandas(X)),
        pickle.loads(pickle.dumps(model)).predict(X),
    ]:
        np.testing.assert_allclose(found, expected, rtol=1e-9)
    np.testing.assert_allclose(model.predict(X[:1]), expected[:1], rtol=1e-9)
    assert np.isfinite(model.predict(X.assign(sector="mining", cash=None))).all()
    with pytest.raises(ValueError, match="no column 'debt'"):
        model.predict(X.drop(columns="debt"))
    with pytest.raises(ValueError, match="'debt' holds numbers stored as text"):
        clone(estimator).fit(X.assign(debt=np.resize(["1%", "2%"], len(X))), y)
    with pytest.raises(ValueError, match="'y' is missing in 1 row"):
        clone(estimator).fit(X, np.r_[np.nan, y[1:]])


def test_a_new_label_gets_the_average_effect():
    X, y = accounts()
    model, same = sk.CoxEstimator().fit(X, y), X.iloc[[1] * len(X)]
    mix = model.predict(same.assign(sector=X["sector"].to_numpy()).dropna(subset="sector")).mean()
    assert model.predict(same.assign(sector="mining"))[0] == pytest.approx(mix)


@pytest.mark.parametrize("kind", [*map(type, TRANSFORMERS)])
@pytest.mark.parametrize(("output", "frame"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)])
def test_set_output(kind, output, frame):
    X, _ = accounts()
    transformer = kind("sector").set_output(transform=output)
    made = transformer.fit_transform(X)
    assert isinstance(made, frame)
    assert [*made.columns] == [*transformer.get_feature_names_out()]
    assert output == "polars" or made.index.equals(X.index)
    expected = pd.DataFrame(kind("sector").fit_transform(X)).iloc[:, -1]
    np.testing.assert_array_equal(made[made.columns[-1]], expected)


def test_without_scikit_learn_the_message_says_what_to_install():
    code = "import sys; sys.modules['sklearn'] = None; import ordsurv; ordsurv.sklearn"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "ImportError: ordsurv.sklearn needs scikit-learn: pip install scikit-learn" in run.stderr
