"""The multi-verse optimiser, after equations 7 to 11 of the polarization paper."""

from collections.abc import Callable, Iterator

import numpy as np

from pm_ingest.imaging.arrays import Array

_LEAST_WORMHOLES, _MOST_WORMHOLES = 0.2, 1.0
_EXPLOITATION = 6


def wormhole_probability(iteration: int, iterations: int) -> float:
    """WEP, equation 10."""
    return _LEAST_WORMHOLES + iteration * (_MOST_WORMHOLES - _LEAST_WORMHOLES) / iterations


def travelling_distance(iteration: int, iterations: int) -> float:
    """TDR, equation 11."""
    return float(1 - (iteration / iterations) ** (1 / _EXPLOITATION))


def maximise(
    fitness: Callable[[Array], float],
    dimensions: int,
    universes: int,
    iterations: int,
    random: np.random.Generator,
) -> Iterator[tuple[Array, float]]:
    """Search the unit cube. After each iteration, yield the best point so far and its fitness."""
    shape = (universes, dimensions)
    points = random.random(shape)
    best, best_fitness = points[0], -np.inf
    for iteration in range(1, iterations + 1):
        fitnesses = np.array([fitness(point) for point in points])
        if fitnesses.max() > best_fitness:
            best, best_fitness = points[fitnesses.argmax()].copy(), float(fitnesses.max())
        yield best, best_fitness
        points = _exchange(points, fitnesses, random)
        steps = travelling_distance(iteration, iterations) * random.uniform(-1, 1, shape)
        has_wormhole = random.random(shape) < wormhole_probability(iteration, iterations)
        points = np.where(has_wormhole, best + steps, points).clip(0, 1)


def _exchange(points: Array, fitnesses: Array, random: np.random.Generator) -> Array:
    """Fit universes (white holes) send coordinates, and unfit ones (black holes) take them."""
    if not np.ptp(fitnesses):
        return points
    # Accuracies differ in the third decimal, so the roulette needs them spread from 0 to 1.
    inflation = (fitnesses - fitnesses.min()) / np.ptp(fitnesses)
    senders = random.choice(len(points), points.shape, p=inflation / inflation.sum())
    takes = random.random(points.shape) >= inflation[:, None]
    return np.where(takes, np.take_along_axis(points, senders, axis=0), points)
