"""What a user asked `decode` to do."""

import math
from dataclasses import dataclass, field

from statespan.errors import StateSpanError
from statespan.protocols.amplifier import AmplifierSettings

MAX_WINDOW_SECONDS = 60
DEFAULT_WINDOW = (-0.2, 0.8)


@dataclass(frozen=True)
class Request:
    classes: tuple[str, ...]
    band: tuple[float, float] | None = None  # Hz; a lower edge of 0 gives a low-pass filter
    window: tuple[float, float] | None = None  # seconds; by default an epochs file's own, or DEFAULT_WINDOW
    reject: float | None = None  # microvolts, peak to peak
    baseline: bool = True
    rate: float = 256  # most time points a second
    exclude: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    classifier: str | None = None
    generalize: bool = False
    crossnobis: bool = False
    permutations: int = 0
    seed: int = 0
    amplifier: AmplifierSettings = field(default_factory=AmplifierSettings)

    def __post_init__(self) -> None:
        if len(set(self.classes)) < max(len(self.classes), 2):
            raise StateSpanError("--classes needs two or more different names, such as: target nontarget")
        if self.band and not 0 <= self.band[0] < self.band[1] < math.inf:
            raise StateSpanError("--band needs the lower edge and then the upper, in Hz, such as: 1 30")
        if self.window and not -MAX_WINDOW_SECONDS <= self.window[0] < self.window[1] <= MAX_WINDOW_SECONDS:
            raise StateSpanError(
                f"--window needs a start and a later end, in seconds within {MAX_WINDOW_SECONDS} of the "
                "event, such as: -0.2 0.8"
            )
        if self.reject is not None and not 1 <= self.reject < math.inf:
            raise StateSpanError("--reject is in microvolts and must be at least 1, such as: 100")
        if not 1 <= self.rate < math.inf:
            raise StateSpanError("--rate is in time points a second and must be at least 1.")
