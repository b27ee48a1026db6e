"""Have Markov chains mixed? The split R-hat and bulk effective size of Vehtari et al. (2021).

Draws are chains by draws, of one parameter.
"""

import numpy as np
import scipy

from ordsurv._arrays import Floats


def _halves(draws: Floats) -> Floats:
    half = draws.shape[1] // 2
    return np.vstack([draws[:, :half], draws[:, -half:]])


def _variances(chains: Floats) -> tuple[float, float]:
    """Within the chains, and in all."""
    within, length = chains.var(axis=1, ddof=1).mean(), chains.shape[1]
    return within, within * (length - 1) / length + chains.mean(axis=1).var(ddof=1)


def split_rhat(draws: Floats) -> float:
    """Infinite if no chain ever moved."""
    chains = _halves(draws)
    within, whole = _variances(chains)
    return float(np.sqrt(whole / within)) if np.ptp(chains, axis=1).any() else np.inf


def bulk_effective_size(draws: Floats) -> float:
    """Of the ranks' normal scores, with the autocorrelations cut by Geyer's monotone rule."""
    chains = _halves(draws)
    if not np.ptp(chains, axis=1).any():
        return 1.0
    _, which, ties = np.unique(chains.ravel(), return_inverse=True, return_counts=True)
    ranks = ties.cumsum() - (ties - 1) / 2
    scores = scipy.special.ndtri((ranks - 0.375) / (chains.size + 0.25))[which].reshape(
        chains.shape
    )
    length, (within, whole) = chains.shape[1], _variances(scores)
    size = 1 << (2 * length - 1).bit_length()
    power = np.abs(np.fft.rfft(scores - scores.mean(axis=1, keepdims=True), size)) ** 2
    correlation = 1 - (within - np.fft.irfft(power.mean(axis=0))[:length] / length) / whole
    correlation[0] = 1
    pairs = correlation[: length // 2 * 2].reshape(-1, 2).sum(axis=1)
    time = 2 * np.minimum.accumulate(pairs).clip(0).sum() - 1
    return float(chains.size / max(time, 1 / np.log10(chains.size)))
