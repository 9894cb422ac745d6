"""Results kept on disk under the content of their inputs, their settings and the code that made them."""

import hashlib
import os
from collections.abc import Callable, Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import joblib

import statespan
from statespan.protocols.base import content_hash

Result = TypeVar("Result")
NUMERICAL_LIBRARIES = (
    *("numpy", "scipy", "pandas", "mne", "mne-bids", "scikit-learn"),
    *("rsatoolbox", "autoreject", "hmmlearn", "statsmodels", "gpboost"),
)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_hash() -> str:
    sources = sorted(Path(statespan.__file__).parent.rglob("*.py"))
    return content_hash([*map(file_hash, sources), *map(version, NUMERICAL_LIBRARIES)])


def input_key(files: Iterable[Path], settings: Any) -> str:
    return content_hash([code_hash(), settings, [(path.name, file_hash(path)) for path in files]])


def cached(folder: Path, name: str, key: str, compute: Callable[[], Result]) -> Result:
    """Return what is stored as `name` under this key, or compute it and replace what was there."""
    path = folder / name / f"{key}.pickle"
    if path.is_file():
        return joblib.load(path)
    result = compute()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}.partial")
    joblib.dump(result, partial)
    for outdated in path.parent.glob("*.pickle"):
        outdated.unlink(missing_ok=True)
    partial.replace(path)
    return result
