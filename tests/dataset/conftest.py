import sys
from pathlib import Path

import pytest

from statespan.dataset.study import Study

sys.path.insert(0, str(Path(__file__).parent))  # for `lab` and `faults`


@pytest.fixture
def study(tmp_path):
    return Study.create(tmp_path / "Étude 1", ["scene-short"])
