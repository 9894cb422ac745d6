"""The decoding and distance kernels beside MNE and rsatoolbox: python benchmarks/kernel_speed.py [--quick]

Times are CPU seconds on one thread, the best of a few tries. It exits non-zero if a result differs
from its peer's or, at full size, a target is missed.
"""

import argparse
import platform
import sys
import time
from functools import partial
from importlib.metadata import version
from pathlib import Path

import mne
import numpy as np
import pandas as pd
from mne.decoding import GeneralizingEstimator, SlidingEstimator, cross_val_multiscore
from rsatoolbox.data import TemporalDataset
from rsatoolbox.rdm import calc_rdm_movie
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneGroupOut
from threadpoolctl import threadpool_info, threadpool_limits

from statespan.analysis.estimators import crossnobis, generalizing_auc, permuted_auc, sliding_auc
from statespan.analysis.estimators.shuffles import shuffled_within

N_FOLDS, N_CONDITIONS, N_PERMUTATIONS = 5, 32, 1000
TARGETS = {"sliding": 12, "generalizing": 7, "crossnobis": 20, "permutations": 100}
MAX_GROWTH = 12


def timed(work, tries):
    seconds = []
    for _ in range(tries):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return max(min(seconds), 1e-6), result


def with_mne(estimator, X, y, folds):
    decoder = estimator(LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1), scoring="roc_auc")
    return cross_val_multiscore(decoder, X, y, groups=folds, cv=LeaveOneGroupOut()).mean(axis=0)


def with_rsatoolbox(X, conditions, folds):
    dataset = TemporalDataset(
        X,
        obs_descriptors={"condition": conditions, "fold": folds},
        time_descriptors={"time": np.arange(X.shape[2])},
    )
    return calc_rdm_movie(dataset, "crossnobis", "condition", cv_descriptor="fold").dissimilarities


def workloads(n_trials, n_channels, n_times, n_peer_permutations):
    """Return, by name: ours, the peer's, the share of the work that the peer does, and our operations."""
    rng = np.random.default_rng(0)
    conditions = rng.permuted(np.arange(n_trials).reshape(N_FOLDS, -1) % N_CONDITIONS, axis=1).ravel()
    y, folds = conditions % 2, np.arange(n_trials) * N_FOLDS // n_trials
    X = rng.standard_normal((n_trials, n_channels, n_times))
    X += 0.05 * y[:, None, None]
    orders = shuffled_within(folds, N_PERMUTATIONS, rng)
    n, c, t, f, k = n_trials, n_channels, n_times, N_FOLDS, N_CONDITIONS
    fitting = t * (n * c**2 + f * c**3 / 3)  # symmetric products and Cholesky factors
    return {
        "sliding": (
            partial(sliding_auc, X, y, folds),
            partial(with_mne, SlidingEstimator, X, y, folds),
            1,
            fitting + 2 * t * n * c,
        ),
        "generalizing": (
            partial(generalizing_auc, X, y, folds),
            partial(with_mne, GeneralizingEstimator, X, y, folds),
            1,
            fitting + 2 * t**2 * n * c,
        ),
        "crossnobis": (
            partial(crossnobis, X, conditions, folds),
            partial(with_rsatoolbox, X, conditions, folds),
            1,
            t * c * (n + 2 * f * k**2),
        ),
        "permutations": (
            partial(permuted_auc, X, y, folds, orders),
            lambda: np.array(
                [with_mne(SlidingEstimator, X, y[o], folds) for o in orders[:n_peer_permutations]]
            ),
            n_peer_permutations / N_PERMUTATIONS,
            t * (3 * n * c**2 + 4 * f * c**3 + N_PERMUTATIONS * c * (4 * n + 2 * f * c)),
        ),
    }


def compare(size, n_peer_permutations, peak_rate, peer_tries):
    rows = {}
    for name, (ours, peer, peer_share, operations) in workloads(*size, n_peer_permutations).items():
        seconds, result = timed(ours, 1 if name == "permutations" else 7)
        peer_seconds, expected = timed(peer, 1 if name == "permutations" else peer_tries)
        rows[name] = {
            "ours_s": seconds,
            "peer_s": peer_seconds / peer_share,
            "times_faster": peer_seconds / peer_share / seconds,
            "largest_difference": np.abs(result[: len(expected)] - expected).max(),
            "share_of_matmul_rate": operations / seconds / peak_rate,
        }
    return pd.DataFrame(rows).T


def growth(n_trials, n_channels, n_times):
    """Return the time for ten times the trials, as a multiple. Tries alternate, so both see the same load."""
    small, large = (workloads(n, n_channels, n_times, 0) for n in (n_trials, 10 * n_trials))
    ratios = {}
    for name in small:
        tries = range(1 if name == "permutations" else 5)
        pairs = [(timed(large[name][0], 1)[0], timed(small[name][0], 2)[0]) for _ in tries]
        ratios[name] = np.median([longer / shorter for longer, shorter in pairs])
    return pd.Series(ratios)


def describe_machine():
    cpu_file = Path("/proc/cpuinfo")
    lines = cpu_file.read_text(encoding="utf-8").splitlines() if cpu_file.exists() else []
    cpu = next((line.split(":")[1].strip() for line in lines if "model name" in line), platform.processor())
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    blas = sorted(f"{pool['internal_api']} {pool['version']} ({pool.get('architecture')})" for pool in pools)
    print(", ".join([cpu, platform.system(), *blas]))
    packages = ("statespan", "numpy", "scipy", "scikit-learn", "mne", "rsatoolbox")
    print(f"Python {platform.python_version()},", ", ".join(f"{name} {version(name)}" for name in packages))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer time points, and no targets")
    quick = parser.parse_args().quick
    n_times = 8 if quick else 100
    mne.set_log_level("error")
    describe_machine()
    square = np.random.default_rng(0).standard_normal((2, 1500, 1500))
    peak_rate = 2 * 1500**3 / timed(lambda: square[0] @ square[1], 5)[0]
    print(f"Matrix multiply: {peak_rate / 1e9:.0f} GFLOP/s. All times are CPU seconds on one thread.")

    eeg = compare((800, 64, n_times), 1 if quick else 10, peak_rate, peer_tries=3)
    eeg = eeg.assign(target=pd.Series(TARGETS), time_at_10x_trials=growth(800, 64, n_times))
    print(f"\n800 trials x 64 channels x {n_times} times\n{eeg.to_string(float_format='{:.3g}'.format)}")
    meg = compare((800, 306, n_times), 1, peak_rate, peer_tries=1)
    print(f"\n800 trials x 306 channels x {n_times} times\n{meg.to_string(float_format='{:.3g}'.format)}")

    if not (pd.concat([eeg, meg]).largest_difference < 1e-8).all():
        sys.exit("A result differs from its peer's.")
    missed = eeg.index[(eeg.times_faster < eeg.target) | (eeg.time_at_10x_trials > MAX_GROWTH)]
    if len(missed) and not quick:
        sys.exit(f"Missed a target: {', '.join(missed)}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
