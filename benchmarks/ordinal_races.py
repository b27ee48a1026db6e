"""Ordinal and joint rating fits."""

from functools import partial

from inputs import names, panel, ratings, terms
from kernel_races import VALUES, points, yardstick
from races import Call, Peer, Race, RPeer, estimates, maximum, peer_module

import ordsurv


def ours(columns: int, **options) -> Call:
    return Call(ordsurv.ordinal, estimates, outcome="rating", covariates=names(columns), **options)


def clm(columns: int, target: float, once: bool = False, link: str = "logit") -> RPeer:
    call = f'clm(rating ~ {terms(columns)}, data = d, link = "{link}")'
    code = f"f <- {call}; c(coef(f), sqrt(diag(vcov(f))))"
    return RPeer("ordinal", code, "d$rating <- ordered(d$rating)", target, once)


def statsmodels_fit(frame):
    model = peer_module("statsmodels.miscmodels.ordinal_model").OrderedModel
    return model(frame["rating"], frame[names(8)], distr="logit").fit(method="bfgs", disp=False)


def joint(raters: int = 3, full: bool = True, **options) -> Call:
    return Call(
        ordsurv.multivariate_ordinal,
        maximum,
        outcomes=[f"y{k}" for k in range(raters)],
        covariates=f"{terms(13)} + C(year)" if full else names(13),
        coefficients="shared",
        by="sector" if full else None,
        **options,
    )


def yardsticks(values: int) -> dict[str, Peer]:
    """The time allowed, as that of so many values of SciPy's bivariate normal."""
    x, y, rho = points(0.6)

    def run(_) -> None:
        for done in range(0, values, VALUES):
            yardstick(x[: values - done], y[: values - done], rho)

    return {"budget": Peer(run, 1, rtol=None)}


AS_ORDERED = 'for (y in c("y0", "y1", "y2")) d[[y]] <- ordered(d[[y]])'
MVORD_FIT = (
    f"mvord(MMO2(y0, y1, y2) ~ 0 + {terms(13)}, data = d, coef.constraints = c(1, 1, 1), "
    'control = mvord.control(solver = "BFGS"))'
)
MVORD = RPeer("mvord", f"logLik({MVORD_FIT})", AS_ORDERED, target=1000, once=True)
PAPER = 21_397
RACES = [
    Race(
        "ordinal, 1,000 x 8, 7 levels",
        partial(ratings, 1000, 8, 7),
        ours(8),
        {
            "R clm": clm(8, 8),
            "statsmodels": Peer(lambda d: statsmodels_fit(d).bse, None, rtol=None),
        },
    ),
    Race(
        "ordinal, 200,000 x 20, 17 levels",
        partial(ratings, 200_000, 20, 17),
        ours(20),
        {"R clm": clm(20, 50, once=True)},
        large=True,
        matrix_bytes=200_000 * 20 * 8,
    ),
    Race(
        "ordinal, 2,000,000 x 20, 17 levels",
        partial(ratings, 2_000_000, 20, 17),
        ours(20),
        {},
        True,
        2_000_000 * 20 * 8,
        interfaces=False,
    ),
    *(
        Race(
            f"ordinal {link}, {rows:,} x 8, 7 levels",
            partial(ratings, rows, 8, 7),
            ours(8, link=link),
            {"R clm": clm(8, 2, rows > 1000, link)},
        )
        for link in ("probit", "cloglog", "loglog")
        for rows in (1000, 100_000)
    ),
    Race(
        "joint probit, 1,000",
        partial(panel, 1000),
        joint(full=False),
        yardsticks(100 * 1000) | {"R mvord": MVORD},
    ),
    *(
        Race(
            f"joint {link}, {likelihood}, 21,397, years and sectors",
            partial(panel, PAPER, link),
            joint(link=link, likelihood=likelihood),
            yardsticks(allowed * PAPER) if allowed else {},
            large=True,
            matrix_bytes=PAPER * 27 * 8,
        )
        for link, likelihood, allowed in [
            ("probit", "pairwise", 30),
            ("logit", "pairwise", 60),
            ("probit", "tripletwise", 400),
            ("logit", "tripletwise", 0),
        ]
    ),
    Race(
        "joint probit, pairwise, 213,970, years and sectors",
        partial(panel, 10 * PAPER),
        joint(),
        {},
        True,
        10 * PAPER * 27 * 8,
        interfaces=False,
    ),
    *(
        Race(
            f"joint probit, 21,397, {rated} of {raters} raters a row",
            partial(panel, PAPER, raters=raters, ratings=rated),
            joint(raters, full=False),
            interfaces=False,
        )
        for raters, rated in [(3, 3), (6, 6), (12, 12), (6, 3), (12, 3)]
    ),
]
