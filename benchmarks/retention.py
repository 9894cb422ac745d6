"""Who earns H1 and H2, and what guessing the question gains. All data are synthetic.

python benchmarks/retention.py [--quick] [--keep FOLDER]

The verdicts come from the real commands. The exit status is 1 if, under a hidden question, the agent that guesses
the question is reliably ahead of the oracle in any cell.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from scipy import stats

from statespan.analysis.loading import load_study
from statespan.analysis.planning.power.workspace_cells import resized
from statespan.cli.playing import agent_episodes
from statespan.dataset.study.folder import Study
from statespan.protocols.catalogue import read_protocol
from statespan.workers import Workers

AGENTS = ("oracle", "reasoner", "card-sorter", "perseverator", "recency", "random")
TESTED = {"volatility": "H2", "horizon": "H1"}
GUESSED = ("workspace-confirmatory", "horizon", "volatility", "distractor")
QUICK_SEEDS = 4


def statespan(*arguments):
    subprocess.run([sys.executable, "-m", "statespan", *map(str, arguments)], check=True, capture_output=True)


def report_verdicts(folder, quick):
    tested, agents = ({"volatility-people": "H2"}, AGENTS[:2]) if quick else (TESTED, AGENTS)
    study = Study.create(folder / "study", list(tested))
    for name in tested:
        for agent in agents:
            statespan("simulate", study.root, "--protocol", name, "--agent", agent)
    statespan("analyze", study.root)
    results = json.loads((study.derivatives / "results.json").read_text(encoding="utf-8"))
    episodes = load_study(study, Workers()).episodes
    for name, hypothesis in tested.items():
        curves = episodes[episodes.protocol == name].pivot_table(
            "proof_valid", ["agent", "regime"], "overlap"
        )
        print(f"\n{name}: proof-valid (%)\n{(100 * curves).round().to_string()}")
        for agent in agents:
            found = results["hypotheses"][agent][hypothesis]
            print(f"{agent}, {hypothesis} {found['verdict']}: {found['reason']}")
    print(
        f"\nThe reasoner's errors\n{pd.DataFrame(results['hypotheses']['reasoner']['H2']['details']['errors'])}"
    )


def largest_lead(protocol):
    """Return the cell in which `query-reader` leads the oracle most, the lead, and whether any lead is reliable."""
    guesser, oracle = (
        agent_episodes(protocol, agent, 1).pivot_table("proof_valid_share", "seed", ["regime", "overlap"])
        for agent in ("query-reader", "oracle")
    )
    leads = guesser - oracle
    margins = stats.t.isf(0.05 / leads.shape[1], len(leads) - 1) * leads.sem()
    return leads.mean().idxmax(), leads.mean().max(), bool((leads.mean() > margins).any())


def report_guessing(quick):
    print("\nThe largest lead of query-reader over the oracle, in points")
    beaten = False
    for name in GUESSED:
        protocol = resized(read_protocol(name), seeds=QUICK_SEEDS) if quick else read_protocol(name)
        for hidden in (False, True):
            world = protocol.world.model_copy(update={"hidden_question": hidden})
            (regime, overlap), lead, reliable = largest_lead(protocol.model_copy(update={"world": world}))
            print(
                f"{name:<24}hidden: {hidden!s:<7}{100 * lead:+4.0f} at {regime} {overlap}{', reliable' * reliable}"
            )
            beaten |= hidden and reliable
    return beaten


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--quick", action="store_true", help="small protocols: shows that it runs")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the study and its report")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        report_verdicts(options.keep or Path(scratch), options.quick)
    return report_guessing(options.quick) and not options.quick


if __name__ == "__main__":
    sys.exit(int(main()))
