"""Training a ReLU network that is monotone in some of its inputs, by projected Adam.

Each hidden unit is assigned to rise with the improvements, to fall with them, or not to see them.
Its weights keep the signs that make it so. Rising units give convex shapes and falling ones
concave, and the others are free to learn anything from the other inputs.
"""

from itertools import pairwise

import numpy as np

from parcelworth.dataset.dataset import Array, batches

Layers = list[tuple[Array, Array]]  # weights (inputs, outputs), and biases
BATCH = 256
RATE = 0.003
SHARES = [0, 1, 0, -1]


def fit_perceptron(
    inputs: Array,
    target: Array,
    directions: Array,
    widths: tuple[int, ...],
    epochs: int,
    decay: float,
    seed: int,
) -> Layers:
    """The mean of the later epochs' weights, which is steadier than the last's (SWA)."""
    rng = np.random.default_rng(seed)
    kinds = [np.resize(SHARES if directions.any() else [0], width) for width in widths]
    low, high, start = [], [], []
    for below, above in pairwise([directions, *kinds, np.ones(1, int)]):
        free, sign = (below == 0)[:, None], np.outer(below, above)
        low += [np.where(free | (sign < 0), -np.inf, 0), np.full(len(above), -np.inf)]
        high += [np.where(free | (sign > 0), np.inf, 0), np.full(len(above), np.inf)]
        reach = np.sqrt(6 / (len(below) + len(above)))
        weights = rng.uniform(-reach, reach, sign.shape)
        # Weights of one sign add up where others cancel, so they start smaller.
        start += [np.where(free, weights, np.abs(weights) * sign / 4), np.zeros(len(above))]

    # One flat vector, so that each step of Adam is a few operations.
    point, least, most = (_flat(arrays) for arrays in (start, low, high))
    slope, mean, square, total = (np.zeros_like(point) for _ in range(4))
    decays = _flat([np.full(a.shape, decay / BATCH * (a.ndim - 1)) for a in start])
    layers, slopes, step = _layers(point, start), _layers(slope, start), 0
    for epoch in range(epochs):
        order = rng.permutation(len(target))
        for part in batches(len(order), BATCH):
            _backpropagate(layers, slopes, inputs[order[part]], target[order[part]])
            slope += decays * point
            mean += 0.1 * (slope - mean)
            square += 0.001 * (slope * slope - square)
            step += 1
            rate = RATE * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
            np.clip(point - rate * mean / (np.sqrt(square) + 1e-8), least, most, out=point)
        for array in (point, mean):  # denormal numbers are many times slower
            array[np.abs(array) < 1e-12] = 0
        total += point * (epoch >= epochs // 2)
    return _layers(total.astype(np.float64) / (epochs - epochs // 2), start)


def _backpropagate(layers: Layers, slopes: Layers, inputs: Array, target: Array) -> None:
    """Write the gradient of half the mean squared error into `slopes`."""
    activations = [inputs]
    for weights, bias in layers[:-1]:
        activations.append(np.maximum(activations[-1] @ weights + bias, 0))
    error = (activations[-1] @ layers[-1][0] + layers[-1][1] - target[:, None]) / BATCH
    for depth in reversed(range(len(layers))):
        np.matmul(activations[depth].T, error, out=slopes[depth][0])
        error.sum(axis=0, out=slopes[depth][1])
        if depth:
            error = (error @ layers[depth][0].T) * (activations[depth] > 0)


def _flat(arrays: list[Array]) -> Array:
    return np.concatenate([array.ravel() for array in arrays], dtype=np.float32)


def _layers(flat: Array, like: list[Array]) -> Layers:
    """Views of `flat`."""
    pieces = np.split(flat, np.cumsum([array.size for array in like])[:-1])
    arrays = [piece.reshape(array.shape) for piece, array in zip(pieces, like, strict=True)]
    return list(zip(arrays[::2], arrays[1::2], strict=True))
