"""Putting channels on one scale. No function here sees a label, so none can leak one."""

import numpy as np


def scale_types(data: np.ndarray, types: np.ndarray) -> np.ndarray:
    """Return (trials, channels, times) with each sensor type at a typical spread of 1 over trials."""
    spreads = data.std(axis=0, dtype=float).mean(axis=1)
    typical = {kind: np.median(spreads[types == kind]) or 1.0 for kind in set(types)}
    return data / np.array([typical[kind] for kind in types], float)[:, None]


def whitener(data: np.ndarray, shrinkage: float = 0.1) -> np.ndarray:
    """Return the inverse square root of the channels' shrunk covariance over trials, pooled over time."""
    from sklearn.covariance import shrunk_covariance  # slow to import, and few who import this module need it

    covariance = sum(np.atleast_2d(np.cov(data[:, :, time].T)) for time in range(data.shape[2]))
    variances, axes = np.linalg.eigh(shrunk_covariance(covariance / data.shape[2], shrinkage))
    return (axes / np.sqrt(variances)) @ axes.T


def whitened(data: np.ndarray, types: np.ndarray) -> np.ndarray:
    """Return (trials, channels, times) with the sensor types on one scale, and then whitened."""
    scaled = scale_types(data, types)
    return whitener(scaled) @ scaled
