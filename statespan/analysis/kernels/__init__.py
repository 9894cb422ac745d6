"""Cross-validated decoding and distances, batched over time."""

from statespan.analysis.kernels.distances import crossnobis
from statespan.analysis.kernels.lda import generalizing_auc, sliding_auc
from statespan.analysis.kernels.permutations import permuted_auc

__all__ = ["crossnobis", "generalizing_auc", "permuted_auc", "sliding_auc"]
