import json

import numpy as np
import pandas as pd

from statespan.analysis.report.files import json_text, svg_text, tsv_text
from statespan.analysis.report.style import new_figure


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_exact():
    table = pd.DataFrame({"name": ["=1+1", "-cmd", "@x", "-0.5", None], "n": [-1, 2**45 + 1, 3, 4, np.nan]})
    assert tsv_text(table).splitlines()[1:] == [
        "'=1+1\t-1",
        f"'-cmd\t{2**45 + 1}",
        "'@x\t3",
        "-0.5\t4",
        "n/a\tn/a",
    ]


def test_json_has_no_nan():
    assert json.loads(json_text({"a": np.array([1.5, np.nan]), "b": np.inf})) == {"a": [1.5, None], "b": None}


def test_a_name_with_dollars_is_drawn_as_typed_and_a_figure_is_the_same_each_time():
    def draw():
        figure, (panel,) = new_figure()
        panel.plot([1, 2], label=r"llm:$\oops$")
        panel.legend()
        return svg_text(figure)

    assert draw() == draw()


def test_a_name_with_a_long_path_leaves_its_figure_room():
    name = "network:" + "/a-deep-folder" * 12 + "/places-7.safetensors"
    figure, (panel,) = new_figure()
    panel.barh([name, "oracle"], [1, 2], label=name)
    figure.legend(loc="outside upper center")
    assert svg_text(figure).count("network:/a-dee…lder/places-7.safetensors") == 2
    assert 0.2 < panel.get_position().width < 0.6
