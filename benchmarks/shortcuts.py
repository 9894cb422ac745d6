"""What shortcuts earn, and how often the gate accuses an honest agent. All data are synthetic.

python benchmarks/shortcuts.py verdicts [--quick] [--hypothesis H3 ...] [--rival H3=package.module:Class ...]
python benchmarks/shortcuts.py alarms [--quick]

`verdicts` lets the reasoner, and agents that lack what a hypothesis claims, play that hypothesis's built-in protocol.
It exits non-zero if one of those agents is supported. `alarms` tests many small studies for a memory of dropped
cards, and exits non-zero if over 2% of the honest ones are flagged.
"""

import argparse
import re
import sys
import tempfile
from contextlib import suppress
from itertools import product
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from statespan.analysis.loading import load_study
from statespan.analysis.workspace.choices import read_choices
from statespan.analysis.workspace.gating import gate_verdicts
from statespan.analysis.workspace.hypotheses.judging import judge_group
from statespan.analysis.workspace.recall import LEVEL, too_lucky, weigh_recall
from statespan.analysis.workspace.samples import gather_samples
from statespan.cli import main as statespan
from statespan.cli.playing import agent_tables
from statespan.dataset.study.folder import Study
from statespan.experiment.agents.naming import AgentChoice
from statespan.experiment.visit.offline import play_in_memory
from statespan.protocols.catalogue import find_protocol, parse_protocol
from statespan.protocols.toml import read_toml
from statespan.tasks.workspace import WorkspaceTask
from statespan.workers import Workers

# A hypothesis, its protocol, and the agents that must not be supported there.
TRIALS = (
    ("H1", "horizon", ("card-sorter", "hoarder")),
    ("H2", "volatility", ("card-sorter", "hoarder")),
    ("H2", "workspace-confirmatory", ("card-sorter", "hoarder")),
    ("H3", "relational-core", ("word-matcher", "role-blind", "nearest")),
    ("H4", "adaptive", ("memoriser", "coaster")),
    ("H5", "ablation", ("card-sorter",)),
    ("H6", "synergy", ("spreader", "two-way-spreader", "nearest")),
)
HONEST = (
    "reasoner",
    "eliminator",
    "perseverator",
    "card-sorter",
    "recency",
    "item-only",
    "random",
    "guesser",
)
HOARDERS = ("hoarder", "hoarder:answers=0.25", "hoarder:answers=0,ranks=1")
# Changes that make each protocol a small study, though with enough seeds for both tests to raise an alarm.
SMALL = {
    "workspace-confirmatory": {},
    "horizon": {},
    "volatility": {},
    "relational-core": {},
    "adaptive": {"world": {"transitions": 6}, "adaptive": {"fixed": "best"}},
    "ablation": {},
    "synergy": {"synergy": {"removals": ["none", "a"]}},
    "controls": {"design": {"overlaps": [0.5]}},
    "interruption": {"design": {"overlaps": [0.5]}},
}
SEEDS, REPEATS, FIRST_SEED = 10, 5, 50001


def verdicts_in(hypothesis, name, agents, quick):
    """Return a row for each agent, with the verdict as `analyze` gives it for a study of this protocol alone."""
    with tempfile.TemporaryDirectory() as folder:
        study = Study.create(Path(folder, "study"), [name])
        if quick:
            path = study.protocol_paths()[name]
            text = re.sub(r"(?m)^seeds = \d+", "seeds = 2", path.read_text(encoding="utf-8"))
            path.write_text(text, encoding="utf-8")
        for agent in agents:
            with suppress(SystemExit):
                statespan(["simulate", str(study.root), "--agent", agent, "--jobs", "1"])
        data = load_study(study, Workers())
        samples = {sample.group: sample for sample in gather_samples(data, agent_tables)[0]}
        tested = {agent: {hypothesis: judge_group([samples[agent]])[hypothesis]} for agent in agents}
        judged = gate_verdicts(tested, list(samples.values()), data, agent_tables)
    for agent in agents:
        verdict = judged[agent][hypothesis].verdict
        best = next(iter(verdict.gate.shortcuts), None)
        yield {
            "hypothesis": hypothesis,
            "protocol": name,
            "agent": agent,
            "estimate": verdict.estimate,
            "test": verdict.gate.ungated,
            "verdict": verdict.verdict,
            "score": best and best.group_score,
            "shortcut": best and best.score,
            "hoards": samples[agent].recall.remembers,
            "failure": " ".join(verdict.gate.failures)[:40],
        }


def verdicts(options):
    rivals, rows = [rival.split("=", 1) for rival in options.rival], []
    for hypothesis, name, lacking in TRIALS:
        if hypothesis in (options.hypothesis or [hypothesis]):
            added = [agent for against, agent in rivals if against == hypothesis]
            found = list(verdicts_in(hypothesis, name, ["reasoner", *lacking, *added], options.quick))
            rows += [row | {"lacks": row["agent"] in lacking} for row in found]
    table = pd.DataFrame(rows)
    print(table.drop(columns="lacks").to_string(index=False, float_format="{:.2f}".format))
    return (table.lacks & (table.verdict == "supported")).any()


def small_study(name, repeat):
    content = read_toml(find_protocol(name))
    content["design"] |= {"seeds": SEEDS, "samples": 1, "first_seed": FIRST_SEED + repeat * SEEDS}
    content |= {table: content.get(table, {}) | changes for table, changes in SMALL[name].items()}
    return WorkspaceTask(parse_protocol(content, name), seed=repeat + 1)


def alarms(options):
    rows, names = [], list(SMALL)[: 1 if options.quick else None]
    for name, repeat in product(names, range(1 if options.quick else REPEATS)):
        task = small_study(name, repeat)
        for agent in (*HONEST, *HOARDERS):
            events = play_in_memory(task, task.agent(AgentChoice(agent)))
            flagged, lucky = weigh_recall([read_choices(events)]).remembers, too_lucky(task.tables(events)[0])
            rows.append({"protocol": name, "agent": agent, "flagged": flagged, "lucky": bool(lucky)})
    table = pd.DataFrame(rows)
    print(f"Studies of {SEEDS} seeds that were flagged:")
    print(table.pivot_table("flagged", "agent", "protocol", aggfunc="sum", sort=False).to_string())
    honest = table[table.agent.isin(HONEST)]
    print(f"Of {len(honest)} honest studies, {honest.flagged.sum()} were flagged")
    print(f"and {honest.lucky.sum()} were warned of for right answers without a proof.")
    return (honest.flagged | honest.lucky).mean() > 2 * LEVEL


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["verdicts", "alarms"])
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--hypothesis", action="append", help="try only these")
    parser.add_argument("--rival", action="append", default=[], help="a further agent, after its hypothesis")
    options = parser.parse_args()
    failed = {"verdicts": verdicts, "alarms": alarms}[options.part](options)
    return failed and not options.quick


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(int(main()))
