from collections import Counter

import pytest

from statespan.analysis.decoding.labels import assign_classes
from statespan.errors import StateSpanError

CODES = {
    "Stimulus/S  1": 1,
    "Stimulus/S255": 255,
    "Response/R255": 255,
    "tone/left": None,
    "tone/right": None,
    "C+": None,
}


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("1", ["Stimulus/S  1"]),
        ("S1", ["Stimulus/S  1"]),
        ("R255", ["Response/R255"]),
        ("tone", ["tone/left", "tone/right"]),
        ("left+1", ["tone/left", "Stimulus/S  1"]),
        ("C+", ["C+"]),
    ],
)
def test_a_class_is_a_label_a_code_or_a_tag(name, labels):
    assert list(assign_classes([name], Counter(list(CODES)), CODES)) == labels


def test_a_code_that_two_labels_share_is_not_guessed():
    with pytest.raises(StateSpanError, match=r"R255.*S255"):
        assign_classes(["255"], Counter(list(CODES)), CODES)
