"""
Train a network and set it beside the rule agents
=================================================

A small recurrent network learns ``scene-places``, and then plays schedules that it has never seen. Its states go
through the estimators that read EEG, and the rule agents play the same schedules. The data are synthetic. This
example needs the extra ``networks``, and takes about a minute.
"""

# %%
# Train one network, for half of the usual number of updates.

import subprocess
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

folder = tempfile.TemporaryDirectory()


def statespan(line):
    command = [sys.executable, "-m", "statespan", *line.split()]
    return subprocess.run(command, cwd=folder.name, check=True, capture_output=True, encoding="utf-8").stdout


print(statespan("train scene-places --updates 300 --out net.safetensors"))

# %%
# Let it play four schedules, and analyse the study. These four participants are one network, so the result speaks
# of that network alone. ``--agent network`` would train a new one for each participant.

statespan("init study --protocol scene-places")
statespan("simulate study --agent network:net.safetensors --participants 4")
statespan("analyze study")

# %%
# The report has the comparison under "Side by side", with people too where the study has any. The numbers of each
# figure are in a table beside it.

figures = Path(folder.name, "study", "derivatives", "statespan", "figures")
accuracy, retention = (
    pd.read_csv(figures / f"side-by-side-sceneplaces-{name}.tsv", sep="\t")
    for name in ("accuracy", "retention")
)
folder.cleanup()

# %%
# On the left are the answers. In the middle is how much of the last scene the estimator finds in the network's
# states after a transition, and on the right how much of it each rule agent says that it holds. Those two have
# different units, so compare their shapes.

figure, (answers, states, rules) = plt.subplots(1, 3, figsize=(11, 3.4), layout="constrained")
colours = {player: f"C{index}" for index, player in enumerate(accuracy.group.unique())}
for player, curve in accuracy.groupby("group", sort=False):
    answers.plot(curve.relational_overlap, 100 * curve.accuracy, "o-", color=colours[player], label=player)
for (source, player), curve in retention.query("measure == 'similarity'").groupby(["source", "player"]):
    panel = states if source == "states" else rules
    panel.errorbar(curve.x, curve["mean"], curve.high - curve["mean"], fmt="o-", color=colours[player])
answers.set(title="Answers", ylabel="Correct (%)")
states.set(title="The network's states", ylabel="Evidence for the last scene (noise SD)")
rules.set(title="Rule agents", ylabel="Share of the last scene held")
figure.supxlabel("Relational overlap of the transition (synthetic data)", size="medium")
figure.legend(loc="outside right center", frameon=False)
plt.show()
