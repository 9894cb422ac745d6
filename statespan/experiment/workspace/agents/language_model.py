"""A language model at the workspace task. Each call is made from one view and nothing else."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from statespan.dataset.study.calls import Place, printable
from statespan.experiment.agents.llm.caller import BadReply, Caller, Content
from statespan.experiment.agents.llm.cost import describe_cost
from statespan.experiment.agents.naming import AgentChoice
from statespan.protocols.workspace.schema import WorkspaceProtocol
from statespan.stimuli.prompts.prompt import Prompt
from statespan.stimuli.workspace.prompts import View, WorkspacePrompts, derived_ids
from statespan.stimuli.workspace.views import Answer, Commit, Failure, Notes, Query, Ranking, Search, Step


@dataclass(frozen=True)
class WorkspaceModel:
    """Frozen, so that nothing can be carried from one call to the next."""

    caller: Caller
    prompts: WorkspacePrompts
    concurrency: int
    episode: int = 0
    _read: list[Prompt] = field(default_factory=list, init=False)  # for the states alone

    @property
    def state_vector(self) -> np.ndarray | None:
        """A local model's hidden states where its last reply began, or before that at the end of its rules."""
        if self._read:
            return self.caller.states(self._read[-1], finished=True)
        return self.caller.states(self.prompts.opening(), finished=False)

    def for_episode(self, number: int, seed: int) -> "WorkspaceModel":
        """Return a copy whose calls are logged under this episode."""
        return replace(self, episode=number)

    def rank(self, step: Step) -> Ranking:
        """Ask for a ranking of the facts, and for any that the model derives."""
        reply = self._ask(step, lambda content: _is_a_ranking(content, step))
        predicates, entities = self.prompts.derivable(step)
        derived = tuple(
            (predicates[new["predicate"]], entities[new["subject"]], entities[new["object"]])
            for new in reply["derived"]
        )
        return Ranking(tuple(reply["ranking"]), derived)

    def commit(self, view: Commit) -> int:
        """Ask how many facts to keep."""
        return int(self._ask(view)["keep"])

    def summarise(self, view: Notes) -> str:
        """Ask for a new summary, and return it in the task's own names."""
        text = printable("; ".join(self._ask(view)["summary"].splitlines()))
        # It goes into events.tsv, where a spreadsheet would take these signs for the start of a formula.
        return self.prompts.summaries.for_harness(text.lstrip("=+-@ "))

    def search(self, view: Search) -> str | None:
        """Ask which entity to look up, if any."""
        return self.prompts.entities(view.options).get(self._ask(view)["look_up"])

    def answer(self, query: Query) -> Answer:
        """Ask for the answer and its proof."""
        reply = self._ask(query)
        cited = tuple(dict.fromkeys(reply["cited"])) if query.held else ()
        return Answer(self.prompts.entities(query.options)[reply["answer"]], cited)

    def _ask(self, view: View, is_valid: Callable[[Content], bool] = lambda content: True) -> Content:
        prompt = self.prompts.prompt(view)
        self._read[:] = [prompt]
        turn = view.left if isinstance(view, Search) else 0
        try:
            return self.caller.ask(
                Place("main", self.episode, view.time, prompt.kind, turn), prompt, is_valid
            )
        except BadReply as bad:
            raise Failure(str(bad)) from None


def _is_a_ranking(content: Content, step: Step) -> bool:
    order, shown = content["ranking"], {fact.id for fact in (*step.held, *step.incoming)}
    own = set(derived_ids(len(content["derived"])))
    return len(set(order)) == len(order) and shown <= set(order) <= shown | own


def workspace_agent(choice: AgentChoice, protocol: WorkspaceProtocol, seed: int) -> WorkspaceModel:
    """Return the model that plays this protocol with this seed."""
    prompts, caller = WorkspacePrompts(protocol, seed, choice.instructions), Caller(choice, protocol, seed)
    return WorkspaceModel(caller, prompts, 1 if caller.is_local else protocol.llm.concurrency)


def workspace_cost(
    choice: AgentChoice, protocol: WorkspaceProtocol, views: Sequence[View], n_visits: int
) -> str:
    """Return a line on what a call for each of these views will cost."""
    prompts = WorkspacePrompts(protocol, seed=1)
    return describe_cost([prompts.prompt(view) for view in views], protocol.llm, n_visits, choice)
