import gzip
import json
import platform
import re
import shutil
from datetime import UTC, datetime

import mne
import numpy as np
import pytest

from statespan.dataset.sharing.identifiers import Identifiers
from statespan.dataset.sharing.signals import copy_fif
from statespan.dataset.study.folder import Study
from statespan.dataset.study.runs import find_runs
from tests.people.studies import bids_errors, contents, kills, new_study, plant, play, released, results

RUN = "sub-live/eeg/sub-live_task-scenes_run-01"


def edit(path, change):
    path.write_text(change(path.read_text(encoding="utf-8-sig")), encoding="utf-8")


def sorted_with_notes(text):
    head, *rows = text.splitlines()
    added = "\t".join(["4", "1", "BAD_Zelda coughed"] + ["n/a"] * (head.count("\t") - 2))
    return "\n".join([f"{head}\tnotes", *(f"{row}\tZelda" for row in [*reversed(rows), added])]) + "\n"


@pytest.fixture
def private(tmp_path, cli):
    """The first release's study, with dates, names and machines wherever a lab's tools would leave them."""
    study = released(tmp_path / "study")
    notes = [
        {"kind": "experimenter_note", "text": "Zelda is tired"},
        {"kind": "problem", "text": "No stream on eeg-pc-3."},
        {"kind": "repaired", "processes": {"recorder": 4711}},
    ]
    play(study, "07", protocol="cards", notes=notes), play(study, "08", protocol="cards")
    cli("exclude", study.root, "--participant", "08", "--reason", "fell asleep on 25.12.2026")
    edit(study.root / f"{RUN}_events.tsv", sorted_with_notes)
    edit(study.root / f"{RUN}_channels.tsv", lambda text: text.replace("good\tn/a", "Bad\tZelda's braid", 1))
    edit(study.root / f"{RUN}_eeg.json", lambda text: text.replace("{", '{"StationName": "eeg-pc-3",', 1))
    edit(study.root / f"{RUN}_eeg.vhdr", lambda text: text + "Workspace: C:\\Users\\Zelda\\eeg-pc-3.rwksp\n")
    marks = "Mk91=New Segment,,1,1,0,20261225180546000000\nMk92=Comment,Zelda,9,1,0\nMk93=Comment,BAD_Zelda,900,50,0\n"
    edit(study.root / f"{RUN}_eeg.vmrk", lambda text: text + marks)
    with gzip.open(named := study.root / "Zelda.tsv.gz", "wb") as file:
        file.write(b"0.5\n" * 3000)
    named.rename(study.root / f"{RUN}_recording-pulse_physio.tsv.gz")
    table = "participant_id\tAge\tSex\tgroup\ttested\tname\r\nsub-07\t93\tfemale\t=1+1\t25/12/2026\tZelda\r\n"
    plant(
        study,
        {
            f"{RUN}_recording-pulse_physio.json": '{"SamplingFrequency": 100, "StartTime": 0, "Columns": ["cardiac"]}',
            f"{RUN}_events (eeg-pc-3's conflicted copy 2026-12-25).json": "Zelda",
            "sub-live/sub-live_scans.tsv": "filename\tacq_time\n",
            "participants.tsv": "\ufeff" + table + "sub-99\t20\r\n",
            "code/lab-book.md": "Zelda",
        },
    )
    return study


def test_the_copy_is_valid_bids_and_holds_nothing_private(private, cli, tmp_path):
    before = contents(private.root)
    printed = cli("export", private.root, tmp_path / "copy", "--column", "group")
    files = contents(tmp_path / "copy")
    hosts = re.findall(
        rb"<hostname>(.*?)<", before["sourcedata/sub-live/sub-live_task-scenes_recording-01.xdf"]
    )
    machines = [re.escape(name) for name in [*hosts, platform.node().encode()] if len(name) > 4]
    secret = re.compile(b"|".join([rb"Zelda|eeg-pc|2026[-1]|[./]2026|sourcedata|\b4711\b|Linux-", *machines]))
    assert {
        name: found[0] for name, text in files.items() if (found := secret.search(name.encode() + text))
    } == {}
    assert files[f"{RUN}_recording-pulse_physio.tsv.gz"][3:8] == bytes(5)  # no name, and no time
    assert files[f"{RUN}_eeg.eeg"] == before[f"{RUN}_eeg.eeg"] and contents(private.root) == before
    assert files["participants.tsv"].decode().splitlines()[:3] == [
        "participant_id\tagent\tsynthetic\tage\tsex\tgroup",
        "sub-07\thuman\tfalse\t89\tF\t'=1+1",
        "sub-08\thuman\tfalse\tn/a\tn/a\tn/a",
    ]
    assert "code/lab-book.md" in printed and "sub-live_scans.tsv" in printed
    assert bids_errors(tmp_path / "copy") == []


@pytest.mark.slow
def test_the_copy_gives_the_same_results(private, cli, tmp_path):
    cli("export", private.root, copy := tmp_path / "copy")
    for folder in (private.root, copy):
        cli("analyze", folder)
    ours, theirs = results(private.root), results(copy)
    differing = {
        "warnings",
        "preregistration",
        "exclusions",
    }  # in their dates, and in messages that named a machine
    assert {key for key in ours if ours[key] != theirs[key]} == differing
    assert theirs["exclusions"] == [ours["exclusions"][0] | {"reason": "fell asleep on [date]"}]
    plans = [each["preregistration"] for each in (ours, theirs)]
    assert plans[0]["hash"] == plans[1]["hash"] and plans[1]["frozen_at"] is None
    assert [each for each in plans[0]["deviations"] if each["kind"] != "absent"] == plans[1]["deviations"]
    tables = [
        {name: text for name, text in contents(folder / "derivatives").items() if name.endswith(".tsv")}
        for folder in (private.root, copy)
    ]
    assert len(tables[0]) > 5 and tables[0] == tables[1]


def test_a_fif_file_keeps_its_samples_and_loses_the_machine_the_day_and_the_person(tmp_path):
    raw = mne.io.RawArray(
        np.random.default_rng(0).normal(size=(10, 50_000)), mne.create_info(10, 1000, "mag")
    )
    raw.set_meas_date(datetime(2026, 12, 25, tzinfo=UTC)).set_annotations(
        mne.Annotations(1, 2, "BAD_segment")
    )
    raw.info.update(subject_info={"first_name": "Zelda"}, experimenter="Zelda")
    (source := tmp_path / "Zelda").mkdir()
    raw.save(source / "sub-1_meg.fif", split_size="2MB", split_naming="bids", fmt="double")
    parts = sorted(source.iterdir())
    machine = parts[0].read_bytes()[20:28]
    for part in parts:
        copy_fif(part, tmp_path / part.name)
        content = (tmp_path / part.name).read_bytes()
        assert any(machine) and machine not in content and b"Zelda" not in content
    copy = mne.io.read_raw(tmp_path / parts[0].name)
    assert copy.info["meas_date"] is None and np.array_equal(copy.get_data(), raw.get_data())
    assert (copy.annotations.onset.tolist(), copy.annotations.duration.tolist()) == ([1], [2])


@pytest.mark.parametrize(
    ("options", "cell", "cause"),
    [
        (["--column", "tested"], "24", "holds no dates"),
        (["--column", "testd"], "24", "Did you mean 'tested'"),
        ([], "24. Mai", "under age for sub-1"),
        ([], "twenty", "a number of years"),
    ],
)
def test_what_cannot_be_shared_is_refused_and_leaves_no_folder(study, cli, tmp_path, options, cell, cause):
    plant(study, {"participants.tsv": f"participant_id\tage\ttested\nsub-1\t{cell}\t2026-12-25\n"})
    assert cause in cli("export", study.root, tmp_path / "copy", *options, fails=True)
    assert list(tmp_path.iterdir()) == [study.root]


def test_no_folder_is_overwritten(study, cli, tmp_path):
    before = contents(tmp_path)
    assert "not empty" in cli("export", study.root, tmp_path, fails=True)
    assert "lies in the study" in cli("export", study.root, study.root / "copy", fails=True)
    assert contents(tmp_path) == before
    (tmp_path / "empty").mkdir()
    cli("export", study.root, tmp_path / "empty")
    listed = json.loads(cli("participants", tmp_path / "empty", "--json"))["participants"]
    assert [each["status"] for each in listed] == ["complete"] * 5


def test_what_cannot_be_changed_or_is_missing_is_pointed_out(tmp_path, statespan):
    study = new_study(tmp_path / "study")
    play(study, "1", session="20261225"), play(study, "2", session="a", store=False)
    edit(study.root / "code/scenes.toml", lambda text: "# changed on 3 March 2026\n" + text)
    warned = statespan("export", study.root, tmp_path / "copy").stderr.splitlines()
    assert len(warned) == 3 and "sub-2_ses-a" in warned[0]
    assert "'3 March 2026'" in warned[1] and "'20261225'" in warned[2]


@pytest.mark.parametrize(
    ("text", "shared"),
    [
        ("at 2026-12-25T18:05:46+00:00, 12/25/26 or Dec 25th, 2026.", "at [date], [date] or [date]."),
        (
            "EEG-PC-3 (192.168.0.7) has C:\\data\\x.xdf and /home/zelda/x",
            "[machine] ([machine]) has [path] and [path]",
        ),
        (
            "network:/home/zelda/a.safetensors, hf:D:/zelda/model, network:trained_on=/home/zelda/a.toml",
            "network:[path], hf:[path], network:trained_on=[path]",
        ),
        ("hf:maker/model, network:nets/a/b.safetensors, https://example.org/a/b, bids::sub-1/eeg/x", None),
        (
            "mne 1.13.2, psychopy 2026.2.5, 3.0.19.14, 0.20261225 s, n/a, 3/4/5 may fail, Event/Sensory/x",
            None,
        ),
    ],
)
def test_identifiers_are_told_from_versions_and_numbers(text, shared):
    assert Identifiers(["eeg-pc-3.lab.example", "pc"]).remove(text) == (shared or text)


@pytest.mark.slow
def test_a_kill_at_any_step_leaves_no_half_copy_and_a_repeat_finishes(tmp_path, cli):
    study, cut = released(tmp_path / "before/study"), tmp_path / "cut"
    shutil.rmtree(study.root / "sub-reasoner001/eeg")
    cli("export", study.root, tmp_path / "whole")
    before, command = contents(study.root), ("export", cut / "study", cut / "copy")
    for step in kills(study.root.parent, cut, *command):
        assert contents(cut / "study") == before and not (cut / "copy").exists(), step
        cli(*command)
        assert contents(cut / "copy") == contents(tmp_path / "whole"), step
        assert sorted(path.name for path in cut.iterdir()) == ["copy", "study"]
    assert step > 30 and len(find_runs(Study.open(cut / "copy"))) == 3


def test_a_computer_named_like_a_word_of_bids_spoils_no_sidecar():
    sidecar = {"PhysioType": "eyetrack", "x": {"Units": "pixel", "Description": "From eyetrack."}}
    shared = Identifiers(["eyetrack", "pixel"]).remove_within(sidecar)
    assert shared == {"PhysioType": "eyetrack", "x": {"Units": "pixel", "Description": "From [machine]."}}
