"""The search for the stereotype model's maximum, where ordered scores may tie.

It is the adjacent-category model with a slope of gap_k * x'b at step k. The optimiser moves the
gaps. Their size trades with that of b, so each step keeps it level.
"""

from dataclasses import replace

import numpy as np

from ordsurv._arrays import Floats, Mask
from ordsurv._engine.bounds import bounded_step
from ordsurv._engine.curvature import flat_parameters, solve
from ordsurv._engine.newton import Evaluation, Maximum, highest, maximise
from ordsurv._ordinal.regression import Regression
from ordsurv._ordinal.search import climb
from ordsurv._ordinal.steps import StepLikelihood

_MOST_MULTINOMIAL = 1000  # parameters; a larger multinomial fit is not worth its starts
_ROUGH = 0.01  # the share of its first gain that the multinomial fit may leave
_UNRIVALLED = 0.8  # the share of the multinomial's gain that leaves no room for another maximum


class _Multinomial:
    """The fit with a slope for every level, roughly, as a source of starting points."""

    def __init__(self, likelihood: StepLikelihood) -> None:
        self._steps = steps = likelihood.form.levels - 1
        null = likelihood.start()
        at = likelihood(null)
        gain = float(solve(at.information, at.gross, at.gradient) @ at.gradient)
        best = maximise(likelihood, null, at, _ROUGH * gain)
        self._thresholds, self._heights = null[:steps], (at.loglik, best.last.loglik)
        # With no slopes the information is a multiple of X'X, which measures the logits' errors.
        moments = at.information[::steps, ::steps] / at.information[0, 0]
        self._mean = moments[0, 1:]
        self._spread = moments[1:, 1:] - np.outer(self._mean, self._mean)
        self._share = likelihood.rows.totals / likelihood.rows.totals.sum()
        self._logits = -best.point[steps:].reshape(-1, steps) @ np.tri(steps + 1, steps, -1).T
        self._logits -= (self._logits @ self._share)[:, None]

    def leaves_room(self, loglik: float) -> bool:
        null, full = self._heights
        return loglik - null < _UNRIVALLED * (full - null)

    def leading_gaps(self) -> Floats:
        """Those of its rank-one part, with the scores rising on the whole."""
        weighed = self._logits * np.sqrt(self._share)
        vector = np.linalg.eigh(weighed.T @ self._spread @ weighed)[1][:, -1]
        scores = vector / np.sqrt(self._share)
        return np.diff(scores) * (1 if scores * self._share @ np.arange(len(scores)) > 0 else -1)

    def start(self, gaps: Floats) -> Floats:
        """The b that suits these gaps, and thresholds that give the mean row the levels' shares."""
        gaps = gaps / np.abs(gaps).max()
        scores = np.concatenate([[0.0], gaps.cumsum()])
        scores -= scores @ self._share
        beta = self._logits @ (self._share * scores) / (self._share @ scores**2)
        return np.concatenate([self._thresholds + gaps * (self._mean @ beta), gaps, beta])


class ScoreSearch:
    """Points are the adjacent thresholds, the gaps and b, on the centred and scaled columns."""

    def __init__(self, fit: Regression) -> None:
        self._fit, self._steps = fit, fit.form.levels - 1
        self.likelihood = StepLikelihood(
            fit.likelihood.rows, replace(fit.form, family="stereotype")
        )
        self.gaps = slice(self._steps, 2 * self._steps)
        self._is_gap = np.zeros(self.likelihood.form.size, bool)
        self._is_gap[self.gaps] = True

    def free(self, point: Floats, ordered: bool) -> Mask:
        """The parameters of the model with the ties at `point` imposed, and one gap held."""
        free = ~(self._is_gap & (point == 0) & ordered)
        free[self._steps + np.abs(point[self.gaps]).argmax()] = False
        return free

    def _climb(self, point: Floats, ordered: bool) -> Maximum:
        gaps = self.gaps

        def objective(point: Floats) -> Evaluation | None:
            at = self.likelihood(point)
            if not np.isfinite(at.loglik + at.information.sum()):
                return None
            stiff, pull = at.information.copy(), at.information[gaps, gaps] @ point[gaps]
            stiff[gaps, gaps] += 10 * np.outer(pull, pull / (pull @ point[gaps] + 1e-300))
            at.step = bounded_step(at.gradient, stiff, point, self._is_gap & ordered)
            return at

        best = maximise(objective, point, objective(point))
        free = self.free(best.point, ordered)
        flat = flat_parameters(best.last.information[free][:, free], best.last.gross[free])
        best.runaway[free] |= flat
        best.converged &= not flat.any()
        return best

    def best(self, ordered: bool) -> Maximum:
        """From the adjacent fit and the multinomial's rank-one part; and if those explain little,
        from each split of the levels in two."""
        form, steps = self._fit.form, self._steps
        adjacent = climb(self._fit, enough=1e-6 * self._fit.sample.mean_weight).best.point
        best = self._climb(np.insert(adjacent, steps, np.ones(steps)), True)
        wide, free_starts = replace(form, nominal=form.location, location=()), []
        if wide.size <= _MOST_MULTINOMIAL:
            multinomial = _Multinomial(StepLikelihood(self.likelihood.rows, wide))
            if (gaps := multinomial.leading_gaps()).max() > 0:
                free_starts.append(multinomial.start(gaps))
                best = highest([best, self._climb(multinomial.start(gaps.clip(0)), True)])
            if multinomial.leaves_room(best.last.loglik):
                splits = [multinomial.start(gap) for gap in np.eye(steps)]
                best = highest([best, *(self._climb(start, True) for start in splits)])
                free_starts += splits
        if ordered:
            return best
        return highest([self._climb(start, False) for start in [best.point, *free_starts]])

    def restore_units(self, point: Floats) -> tuple[Floats, Floats]:
        """The reported b, intercepts and scores, and their Jacobian."""
        rows, steps, width = self.likelihood.rows, self._steps, len(point) - 2 * self._steps
        rise, beta = point[self.gaps].cumsum(), point[2 * steps :] * rows.scale
        total, at_centre, earlier = rise[-1], rows.centre @ beta, np.tri(steps)
        intercepts, scores = -point[:steps].cumsum() - rise * at_centre, rise[:-1] / total
        jacobian = np.zeros((len(point) - 1, len(point)))
        jacobian[:width, self.gaps] = beta[:, None]
        jacobian[:width, 2 * steps :] = np.diag(total * rows.scale)
        jacobian[width : width + steps] = -np.hstack(
            [earlier, at_centre * earlier, np.outer(rise, rows.centre * rows.scale)]
        )
        jacobian[width + steps :, self.gaps] = (earlier[:-1] - scores[:, None]) / total
        return np.concatenate([total * beta, intercepts, scores]), jacobian
