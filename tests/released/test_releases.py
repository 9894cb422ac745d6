"""What each release stored still opens, and what was written against it still runs.

Each folder here was made by the release that names it, and is never edited. Its study is synthetic: simulated
participants, and an agent's visit at the window that was killed midway. Its `protocols`, where it has them, are that
release's built-in ones, some with fewer seeds.
"""

import importlib
import json
import os
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
import typer

from statespan.cli import build_app
from statespan.dataset.study.folder import Study
from statespan.dataset.study.journal import read_journal
from statespan.experiment.task import make_task
from statespan.protocols.catalogue import parse_protocol, read_protocol

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/interface.py"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request, tmp_path, monkeypatch):
    shutil.copytree(request.param, tmp_path / "release")
    monkeypatch.chdir(tmp_path / "release")
    return tmp_path / "release"


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


@pytest.mark.slow
def test_the_study_opens_whole_and_gives_its_tables_again(release, cli):
    study = Study.open(release / "study")
    tables = {name: pd.read_csv(study.derivatives / name, sep="\t") for name in ("episodes.tsv", "steps.tsv")}
    then = read_json(study.derivatives / "results.json")
    shutil.rmtree(study.derivatives)
    cli("analyze", study.root)
    for name, table in tables.items():
        pd.testing.assert_frame_equal(pd.read_csv(study.derivatives / name, sep="\t")[table.columns], table)
    now = read_json(study.derivatives / "results.json")
    assert then.keys() <= now.keys()
    assert now["alignment"] == then["alignment"]
    assert now["preregistration"]["hash"] == then["preregistration"]["hash"]
    assert now["neural"]["item"]["verdict"] == then["neural"]["item"]["verdict"]


def test_every_journal_reads_and_its_schedule_is_drawn_again(release):
    journals = [read_journal(path) for path in Study.open(release / "study").journal_paths()]
    assert len(journals) == len(list(release.rglob("*_journal.jsonl"))) >= 3
    for journal in journals:
        header = journal.header
        assert (bool(journal.events), journal.damaged_lines) == (True, [])
        assert (
            make_task(parse_protocol(header.settings, "journal"), header.seed).schedule_hash
            == header.schedule_hash
        )


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("*/schedules.json")), ids=lambda path: path.parent.name
)
def test_every_protocol_file_keeps_its_schedule(path):
    hashes = read_json(path)
    protocols = {name: read_protocol(path.parent / "protocols" / name) for name in hashes}
    assert {name: make_task(protocol, 1).schedule_hash for name, protocol in protocols.items()} == hashes


def test_no_command_or_option_is_gone(release):
    commands = typer.main.get_command(build_app()).commands
    for name, options in read_json(release / "options.json").items():
        assert set(options) <= {option for parameter in commands[name].params for option in parameter.opts}


def test_the_script_still_runs(release, display, cli, statespan, monkeypatch):
    def run(*arguments, **expectation):
        if arguments[0] in ("run", "doctor"):  # a window needs a process of its own
            return statespan(*arguments, **expectation, env=os.environ | {"DISPLAY": display}).stdout
        return cli(*arguments, **expectation)

    monkeypatch.syspath_prepend(release)
    monkeypatch.delitem(sys.modules, "interface", raising=False)
    script = importlib.import_module("interface")
    script.use_functions()
    script.use_commands(run)
