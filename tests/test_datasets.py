import numpy as np
import pandas as pd
import pytest

import ordsurv
from ordsurv import datasets


def test_the_loan_book_follows_its_true_parameters():
    book = datasets.loan_book(20_000)
    for event, true in [("default", book.params), ("prepaid", book.prepayment_params)]:
        fit = ordsurv.cox(book.data, time="stop", entry="start", event=event, covariates=true.index)
        assert ((fit.params - true).abs() < 3 * fit.bse).all()


def test_loans_enter_late_and_end_once():
    loans = datasets.loan_book(500).data.groupby("loan")
    assert loans.ngroups == 500
    assert 0.4 < (loans["start"].min() > 0).mean() < 0.6
    assert (loans["cause"].sum() == loans["cause"].last()).all()


@pytest.mark.parametrize("link", ["probit", "logit"])
def test_the_panel_follows_its_true_parameters(link):
    panel = datasets.rating_panel(4000, link=link, by_sector=True, year_effects=True)
    fit = ordsurv.multivariate_ordinal(
        panel.data,
        outcomes=datasets.RATERS,
        covariates=" + ".join([*datasets.RATIOS, "C(year)"]),
        link=link,
        coefficients="shared",
        by="sector",
        cluster="firm",
    )
    assert list(fit.params.index) == list(panel.params.index)
    assert ((fit.params - panel.params).abs() < 3.5 * fit.bse).all()


@pytest.mark.parametrize("simulate", [datasets.loan_book, datasets.rating_panel])
def test_seeds(simulate):
    pd.testing.assert_frame_equal(simulate(50, seed=1).data, simulate(50, seed=1).data)
    assert not simulate(50, seed=1).data.equals(simulate(50, seed=2).data)
    with pytest.raises(ValueError, match="whole number"):
        simulate(0)


def test_sizes_may_be_whole_floats_and_a_correlation_is_checked():
    assert datasets.loan_book(30.0).data.equals(datasets.loan_book(30).data)
    for matrix in [[1, 0.9], [0, 1]], [[1, 0], [0, np.nan]], [[1, 2], [2, 1]], 0.5:
        with pytest.raises(ValueError, match="correlation must be"):
            datasets.latent_errors(matrix, 2)
