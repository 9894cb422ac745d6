"""Comparisons between overlaps, each beside the oracle's, which shows what the number of slots alone gives."""

from collections.abc import Callable
from contextlib import suppress

import pandas as pd

from statespan.analysis.inference.contrasts import Contrast
from statespan.analysis.inference.units import Undecidable
from statespan.analysis.workspace.accounts.comparison import Side
from statespan.analysis.workspace.hypotheses.evidence import format_points
from statespan.analysis.workspace.samples import Sample, without_influx

NO_ORACLE = "No oracle baseline was available, to tell what the number of slots alone gives."


def given_by_slots(
    difference: Callable[[pd.DataFrame], Contrast], sample: Sample
) -> tuple[dict[Side, str], dict[str, Contrast]]:
    """Return a `Comparison`'s `given` and `further`, for a difference of which the account wants more."""
    with suppress(Undecidable):
        if "oracle" in sample.references:
            oracle = difference(without_influx(sample.references["oracle"]))
            remark = f"The oracle shows {format_points(oracle)}, so the slots alone give such a difference."
            side: Side = "for" if oracle.estimate > 0 else "against"
            matters = abs(oracle.estimate) >= sample.settings.smallest_effect
            return {side: remark} if matters else {}, {"oracle": oracle}
    return {"for": NO_ORACLE, "against": NO_ORACLE}, {}
