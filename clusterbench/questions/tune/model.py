"""A Gaussian process that guesses how the untried points of a space would rank.

The kernel is exp(-distance). Each parameter adds to the distance a weight if two points differ in it, and
another for each step between them. The weights are fitted to the results, which tells the parameters that matter.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize, sparse, special, stats
from threadpoolctl import ThreadpoolController

Codes = NDArray[np.int32]  # a row for each point: the position of each parameter's value
Floats = NDArray[np.float64]

USUAL_WEIGHT, USUAL_NOISE = 0.15, 0.05  # the fit is drawn towards these
MOST_STEPS = 8  # a long range of values counts as this many steps from end to end
OPTIMISM = 2  # standard deviations by which an uncertain point gets the benefit of the doubt
REFIT_GROWTH = 1.4
MOST_FITTED = 150
SHORTLIST = 2000


def normal_scores(costs: Floats) -> Floats:
    """Only ranks count, so that neither the metric's scale nor a failure's infinite cost matters."""
    return np.asarray(special.ndtri((stats.rankdata(costs) - 0.5) / len(costs)))


class Model:
    def __init__(self, ordered_values: Sequence[int]) -> None:
        """For each parameter, how many values it has if they are in order, or else 0."""
        self._steps = np.array([min(1, MOST_STEPS / (count - 1)) if count > 2 else 0 for count in ordered_values])
        self._prior = np.log([*[USUAL_WEIGHT] * (2 * len(self._steps)), USUAL_NOISE])
        self._logs = self._prior  # of each parameter's two weights, and last of the noise
        self._fitted = 0

    @ThreadpoolController().wrap(limits=1)  # type: ignore[untyped-decorator]  # more would only hog a login node
    def pick(self, points: Codes, scores: Floats, pending: Codes, candidates: Codes, count: int) -> list[int]:
        """The positions of the most promising candidates. Lower scores are better."""
        scores = (scores - scores.mean()) / scores.std()
        if len(points) >= REFIT_GROWTH * self._fitted:
            spread = np.unique(np.linspace(0, len(points) - 1, MOST_FITTED).astype(int))
            self._fit(points[spread], scores[spread])
            self._fitted = len(points)
        noise, known = float(np.exp(self._logs[-1])), np.vstack([points, pending])
        factor = linalg.cholesky(self._kernel(known, known) + noise * np.eye(len(known)), lower=True)
        weights = linalg.cho_solve((factor[: len(points), : len(points)], True), scores)
        means = self._kernel(candidates, points) @ weights.astype(np.float32)
        shortlist = np.argsort(means, kind="stable")[: max(SHORTLIST, count)]
        candidates, means = candidates[shortlist], means[shortlist]
        # What each known point explains of each candidate. A pick adds a row, as if it had been measured.
        explained = np.zeros((len(known) + count, len(candidates)))
        explained[: len(known)] = linalg.solve_triangular(factor, self._kernel(candidates, known).T, lower=True)
        variances, picks = 1 - (explained**2).sum(axis=0), []
        for row in range(len(known), len(explained)):
            pick = int(np.argmin(means - OPTIMISM * np.sqrt(variances.clip(0))))
            shared = self._kernel_to(candidates, candidates[pick]) - explained[:row, pick] @ explained[:row]
            explained[row] = shared / np.sqrt(max(variances[pick], 0) + noise)
            variances -= explained[row] ** 2
            means[pick] = np.inf
            picks.append(int(shortlist[pick]))
        return picks

    def _kernel(self, many: Codes, few: Codes) -> NDArray[np.float32]:
        """A row for each of `many`. Distances are worked out once for each value, and summed by a sparse product."""
        weights, tables, columns, offset = np.exp(self._logs[:-1]).reshape(2, -1), [], [], 0
        for parameter, (for_differing, for_a_step) in enumerate(weights.T):
            is_present = np.bincount(many[:, parameter]) > 0
            values, positions = np.flatnonzero(is_present), np.cumsum(is_present)[many[:, parameter]] - 1
            gaps = np.abs(values[:, None] - few[:, parameter])
            tables.append(for_differing * (gaps > 0) + for_a_step * self._steps[parameter] * gaps)
            columns.append(positions + offset)
            offset += len(values)
        rows = np.arange(len(many) + 1) * many.shape[1]
        has_value = sparse.csr_array((np.ones(many.size, np.float32), np.stack(columns, axis=1).ravel(), rows))
        return np.exp(has_value @ -np.vstack(tables).astype(np.float32))  # type: ignore[no-any-return]

    def _kernel_to(self, many: Codes, one: Codes) -> Floats:
        return np.asarray(np.exp(-self._gaps(many, one) @ np.exp(self._logs[:-1])))

    def _gaps(self, these: Codes, those: Codes) -> Floats:
        """Along the last axis: whether they differ in each parameter, and then by how many steps."""
        gaps = np.abs(these - those)
        return np.concatenate([gaps > 0, gaps * self._steps], axis=-1)

    def _fit(self, points: Codes, scores: Floats) -> None:
        """Find the weights under which these scores are most likely."""
        size = len(points)
        gaps = self._gaps(points[:, None], points[None]).reshape(size * size, -1)

        def neg_log_posterior(logs: Floats) -> tuple[float, Floats]:
            weights, noise = np.exp(logs[:-1]), np.exp(logs[-1])
            kernel = np.exp(-gaps @ weights).reshape(size, size)
            factor = linalg.cho_factor(kernel + noise * np.eye(size), lower=True)
            inverse = linalg.cho_solve(factor, np.eye(size))
            solved, off_prior = inverse @ scores, logs - self._prior
            gradient = (inverse - np.outer(solved, solved)) / 2  # by each entry of the covariance matrix
            by_logs = np.append(-weights * ((gradient * kernel).ravel() @ gaps), noise * np.trace(gradient))
            misfit = scores @ solved / 2 + np.log(np.diag(factor[0])).sum()
            return float(misfit + off_prior @ off_prior / 2), by_logs + off_prior

        bounds = [(-7, 2)] * len(self._logs)
        self._logs = optimize.minimize(
            neg_log_posterior, self._logs, jac=True, bounds=bounds, options={"maxiter": 25}
        ).x
