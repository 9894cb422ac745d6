import json
import re
import shutil
from pathlib import Path

import pytest

from statespan.errors import StateSpanError
from statespan.protocols.rig import Keys
from statespan.stimuli.wording import read_wording
from tests.fonts import cjk_font

RELEASED = Path(__file__).parents[1] / "released/0.1.0/study/code/instructions"
BOX = {"cursor": ("1", "2", "3"), "next": "3", "back": "1"}
COLOURS = {"1": "the blue button", "2": "the green button", "3": "the red button"}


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


def pages(wording):
    return "\n".join(wording.fill(page.text) for page in wording.pages)


@pytest.mark.parametrize("task", ["scene", "workspace"])
def test_instructions_name_the_buttons_that_the_rig_has_and_no_others(task):
    box, desk = read_wording(task, keys=Keys(**BOX, names=COLOURS)), read_wording(task)
    assert box.say("continue") == "Press the red button to continue"
    assert "with the blue button and the green button" in pages(box)
    assert not [
        word for word in ("$", "Click", "arrow keys", "ESCAPE", "name of a button") if word in pages(box)
    ]
    assert desk.say("continue") == "Press SPACE to continue"
    assert "$" not in pages(desk) and "Move the" not in pages(desk) and "press ESCAPE" in pages(desk)
    assert "epilepsy" in box.pages[0].text and len(box.pages) == len(desk.pages)
    assert box.warnings() == desk.warnings() == []


def test_a_name_is_filled_in_once():
    wording = read_wording("scene", keys=Keys(names={"space": "the $back bar"}))
    assert wording.say("continue") == "Press the $back bar to continue"


@pytest.mark.parametrize("task", ["scene", "workspace"])
def test_the_files_of_0_1_0_take_the_names_too(task):
    assert read_wording(task, RELEASED).warnings() == []
    wording = read_wording(task, RELEASED, Keys(**BOX, names=COLOURS))
    assert (
        wording.say("continue_or_back") == "Press the red button to continue, or the blue button to go back"
    )
    assert ["no page of the instructions names" in warning for warning in wording.warnings()] == [True]


@pytest.mark.parametrize(
    ("protocol", "lacking"),
    [("scene-lure", []), ("workspace", []), ("adaptive-people", ["always-ask", "cue", "feedback"])],
)
def test_check_names_the_pages_that_an_older_copy_lacks(tmp_path, cli, protocol, lacking):
    def named():
        (report,) = json.loads(cli("check", tmp_path, "--json"))["protocols"]
        return re.findall('no page with only = "(.*?)"', " ".join(report["warnings"]))

    cli("init", tmp_path, "--protocol", protocol)
    assert named() == []
    shutil.copytree(RELEASED, tmp_path / "code/instructions", dirs_exist_ok=True)
    assert named() == lacking


def test_check_names_what_the_font_lacks_and_a_font_that_has_it(tmp_path, cli):
    font = cjk_font()
    cli("init", tmp_path / "study", "--protocol", "workspace-smoke")
    path = tmp_path / "study/code/instructions/visit.toml"
    text = '[texts]\r\ncontinue = "按$nxt继续"\r\n'
    path.write_bytes(text.encode("utf-8-sig"))
    said = " ".join(cli("check", tmp_path / "study", fails=True).split())
    assert "按 (U+6309" in said and "visit.toml" in said and "installed fonts do" in said
    path.write_bytes(f'{text}font = "{font}"'.encode("utf-8-sig"))
    assert "above [texts]" in " ".join(cli("check", tmp_path / "study", fails=True).split())
    path.write_bytes(f'font = "{font}"\r\n{text}'.encode("utf-8-sig"))
    (report,) = json.loads(cli("check", tmp_path / "study", "--json"))["protocols"]
    assert "The text 'continue' would show $nxt as it stands. Did you mean 'next'?" in report["warnings"]
    (tmp_path / "rig.toml").write_text('format = 1\n[keys.labels]\n1 = "แดง"', encoding="utf-8")
    said = " ".join(cli("check", tmp_path / "study", "--rig", tmp_path / "rig.toml", fails=True).split())
    assert "[keys]" in said and "THAI CHARACTER" in said


@pytest.mark.parametrize(
    "text",
    [
        '[[pages]]\ntext = "中"\nonly = "lure"',
        '[[debrief]]\nname = "a"\ntext = "a"\nchoices = ["a", "中"]',
        '[texts]\nyes = "中"',
    ],
)
def test_every_kind_of_text_is_checked_against_the_font(tmp_path, text):
    (tmp_path / "scene.toml").write_text(text, encoding="utf-8")
    with pytest.raises(StateSpanError, match=r"scene\.toml .*U\+4E2D"):
        read_wording("scene", tmp_path)


def test_the_texts_give_the_direction_and_the_tasks_file_overrules_the_common_one(tmp_path):
    assert not read_wording("scene").typeface.right_to_left
    text = f'font = "{cjk_font()}"\nalign = "start"\n[texts]\ncontinue = "לחצו $next"'
    (tmp_path / "visit.toml").write_text(text, encoding="utf-8")
    typeface = read_wording("scene", tmp_path).typeface
    assert (typeface.names[0], typeface.right_to_left, typeface.centred) == (cjk_font(), True, False)
    (tmp_path / "scene.toml").write_text('font = ["DejaVu Sans"]\nalign = "centre"', encoding="utf-8")
    typeface = read_wording("scene", tmp_path).typeface
    assert (typeface.names, typeface.centred) == (["DejaVu Sans"], True)
