"""What `statespan train` says of a training, and of the network that it gives."""

from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout

from statespan.errors import StateSpanError
from statespan.experiment.scene.agent_responder import AgentResponder
from statespan.experiment.scene.network.agent import NetworkAgent
from statespan.experiment.scene.network.model import Network
from statespan.experiment.scene.network.recipe import Recipe
from statespan.experiment.scene.network.training import Progress, starting_point, train
from statespan.experiment.task import make_task
from statespan.experiment.visit.offline import play_in_memory


def train_into(recipe: Recipe, path: Path, say: Callable[[str], None]) -> Network:
    """Train into a file that no other command is training into, with a line at each checkpoint."""
    total = recipe.settings.updates

    def report(now: Progress) -> None:
        say(f"Update {now.updates_done:,} of {total:,}: loss {now.loss:.3f}, {now.accuracy:.0%} correct")

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = path.with_name(f".{path.name}.lock")
    try:
        with FileLock(lock, timeout=0):
            start = starting_point(recipe, path)
            if start.finished:
                say(f"{path} is trained already.")
            elif start.updates_done:
                say(f"Resuming {path} after update {start.updates_done:,}.")
            else:
                say(f"Training {recipe.settings.units} units into {path}.")
            network = train(recipe, path, report)
    except Timeout as error:
        raise StateSpanError(
            f"Another command is training {path}. Wait for it, or give another --out."
        ) from error
    lock.unlink(missing_ok=True)  # a finished file is never written again
    return network


def describe_score(network: Network) -> str:
    """Play the schedule of the network's own seed, which it has not seen, and say how it did."""
    task = make_task(network.recipe.protocol, network.recipe.seed)
    events = play_in_memory(task, AgentResponder(NetworkAgent(network, task.seed)))
    answers = events[events["trial_type"] == "response"]
    groups = answers.groupby(answers["query_age"].map(lambda age: "retained" if age else "new"))["correct"]
    scores = [f"{each.mean():.0%} of {len(each):,} queries about {kind} bindings" for kind, each in groups]
    return f"On a schedule that it never saw, it was right on {' and '.join(scores)}."
