import pytest

from statespan.errors import StateSpanError
from statespan.stimuli.wording import read_wording


def test_a_translation_replaces_what_it_names_and_keeps_the_rest(tmp_path):
    text = '[texts]\r\nbreak = "Pause für 5 $, {x}: $done/$total"\r\n'
    (tmp_path / "visit.toml").write_bytes(text.encode("utf-8-sig"))
    wording, english = read_wording("scene", tmp_path), read_wording("scene")
    assert wording.say("break", done=1, total=4) == "Pause für 5 $, {x}: 1/4"
    assert (wording.pages, wording.say("end")) == (english.pages, english.say("end"))


def test_the_photosensitivity_notice_comes_first():
    assert "epilepsy" in read_wording("scene").pages[0].text


@pytest.mark.parametrize(
    ("text", "hint"),
    [('[texts]\nwich_key = "?"', "which_key"), ('[[pages]]\ntext = ""\npicture = "bindng"', "binding")],
)
def test_a_misspelt_name_gets_the_nearest_one(tmp_path, text, hint):
    (tmp_path / "scene.toml").write_text(text, encoding="utf-8")
    with pytest.raises(StateSpanError, match=f"Did you mean '{hint}'"):
        read_wording("scene", tmp_path)
