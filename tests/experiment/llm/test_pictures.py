"""Screens sent to a language model as pictures: what goes out, what is kept, and what the audit finds."""

import base64
import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from statespan.analysis.language_models.audit import audit_study
from statespan.experiment.scene.language_model import NoteTaker
from statespan.experiment.task import make_task
from statespan.stimuli.scene import views
from statespan.stimuli.wording import copy_wording, read_wording
from tests.chat_server import error, kind_of
from tests.llm_studies import PLACES, SCENE, WORKSPACE, events, logged, make_study, simulate

CELLS = "[[1, 0.5], [0.75, 0.5], [0.5, 0.25], [0.75, 0.25], [1, 0.25], [0.75, 0.75]]"
SHORT = {
    "gratings": SCENE.replace(CELLS, "[[0.75, 0.5]]"),
    "places": PLACES.replace(CELLS, "[[0.75, 0.5]]"),
    "simultaneous": SCENE.replace(CELLS, "[[0.75, 0.5]]") + 'layout = "simultaneous"',
    "workspace": WORKSPACE.replace("[0.25, 0.5, 0.75]", "[0.5]").replace("= 3", "= 1"),
}


def pictures_in(request):
    content = request["messages"][1]["content"]
    urls = [part["image_url"]["url"] for part in content if "image_url" in part and isinstance(part, dict)]
    assert all(url.startswith("data:image/png;base64,") for url in urls)
    return [np.array(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))) for url in urls]


def play(name, server, folder, cli):
    study = make_study(folder, SHORT[name], images=True, concurrency=1)
    cli(*simulate(study, server.url))
    return study


@pytest.mark.parametrize("name", SHORT)
def test_what_was_sent_is_kept_beside_the_log_and_passes_the_audit(name, server, tmp_path, cli):
    study = play(name, server, tmp_path, cli)
    sent = [picture for request in server.requests for picture in pictures_in(request)]
    kept = [np.array(Image.open(path)) for call in logged(study) for path in call.pictures()]
    assert len(sent) >= 2
    np.testing.assert_array_equal(sent, kept)
    assert "Passed" in cli("audit", study.root)


def test_the_pictures_are_the_flashes_and_take_the_place_of_their_words(server, tmp_path, cli):
    study = play("places", server, tmp_path, cli)
    draw = make_task(study.protocol("tiny"), 1).drawing(read_wording("scene")).picture
    flashes = events(study).query("trial_type == 'flash'").itertuples()
    shown = [
        np.array(draw(views.Flash(int(f.carrier), int(f.key) if f.key_visible else None))) for f in flashes
    ]
    updates = [request for request in server.requests if kind_of(request) == "update"]
    np.testing.assert_array_equal([picture for request in updates for picture in pictures_in(request)], shown)
    words = " ".join(part.get("text", "") for part in updates[0]["messages"][1]["content"])
    assert "180" not in words and "120" not in words and "holds(" not in words


def test_a_board_is_sent_in_the_studys_own_words(server, tmp_path, cli):
    play("workspace", server, tmp_path / "built-in", cli)
    study = make_study(tmp_path / "own", SHORT["workspace"], images=True)
    copy_wording(["workspace"], study.instructions)
    texts = study.instructions / "workspace.toml"
    texts.write_text(texts.read_text(encoding="utf-8").replace('done = "', 'done = "All '), encoding="utf-8")
    cli(*simulate(study, server.url))
    first, _, own, _ = (pictures_in(request)[0] for request in server.requests)
    assert np.flatnonzero((first != own).any(axis=(1, 2))).min() > 0.9 * len(first)  # the button alone


def test_a_run_with_pictures_resumes_with_no_call_repeated(server, tmp_path, cli):
    study = make_study(tmp_path, SHORT["gratings"], images=True)
    assert "Stopped at the cap" in cli(*simulate(study, server.url, "--max-calls", 1), fails=True)
    cli(*simulate(study, server.url))
    assert len(server.requests) == len(logged(study)) == 3


def test_the_audit_finds_a_picture_that_shows_a_hidden_place(server, tmp_path, cli, monkeypatch):
    see = NoteTaker.see

    def with_a_place(self, view):
        see(self, replace(view, key=0) if isinstance(view, views.Flash) and view.key is None else view)

    monkeypatch.setattr(NoteTaker, "see", with_a_place)
    study = play("places", server, tmp_path, cli)
    assert "was not on the screen" in audit_failure(study, cli)


@pytest.mark.parametrize("damage", ["removed", "exchanged"])
def test_the_audit_does_not_pass_without_the_pictures(damage, server, tmp_path, cli):
    study = play("workspace", server, tmp_path, cli)
    (first,), (second,) = (call.pictures() for call in logged(study))
    first.unlink() if damage == "removed" else first.write_bytes(second.read_bytes())
    assert "is missing or was changed" in audit_failure(study, cli)


def audit_failure(study, cli):
    cli("audit", study.root, fails=True)
    return repr(audit_study(study))


def test_a_server_that_takes_no_pictures_stops_the_study(server, tmp_path, cli):
    server.script = lambda number, request: error(400, "image input is not supported")
    study = make_study(tmp_path, SHORT["places"], images=True)
    assert "the model must take pictures" in cli(*simulate(study, server.url), fails=True)
    assert not logged(study)


def test_pictures_cannot_be_relabelled(server, tmp_path, cli):
    study = make_study(tmp_path, SHORT["workspace"], images=True, relabel_entities=True)
    assert "a picture cannot be relabelled" in cli(*simulate(study, server.url), fails=True)
