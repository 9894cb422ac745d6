"""Each competing account: what it asks, its predictions, and the protocols that test them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from statespan.analysis.workspace.accounts import fixed_compromise, maximal_memory, recency, retrieval
from statespan.analysis.workspace.accounts import token_budget as summaries
from statespan.analysis.workspace.accounts.comparison import Comparison, Group
from statespan.analysis.workspace.hypotheses.wording import CLAIMS

CURVES = CLAIMS["H2"].protocol


@dataclass(frozen=True)
class Prediction:
    """One thing that an account expects."""

    compare: Callable[[Group], Comparison]
    protocol: str  # a built-in one that tests it
    subject: str  # completes "The protocol ... would test"
    needed: bool = True  # for support; any prediction can contradict


@dataclass(frozen=True)
class Account:
    """A rival of the theory. The first of its predictions that can be estimated gives its headline figure."""

    section: str
    name: str
    question: str  # to which the account answers yes
    predictions: Mapping[str, Prediction]

    @property
    def title(self) -> str:
        """The report's heading."""
        return f"Competing account {self.section}, {self.name}. {self.question}"


ACCOUNTS = {
    "maximal_memory": Account(
        "7.1",
        "maximal memory",
        "Does keeping more always help?",
        {
            "most_when_volatile": Prediction(
                partial(maximal_memory.most_retention, volatile=True), CURVES, "retention in volatile worlds"
            ),
            "most_when_stable": Prediction(
                partial(maximal_memory.most_retention, volatile=False), CURVES, "retention in stable worlds"
            ),
            "obsolete_cost": Prediction(maximal_memory.obsolete_cost, CURVES, "the cost of stale facts"),
        },
    ),
    "full_history": Account(
        "7.1",
        "full history",
        "Does a full log beat the workspace?",
        {"accuracy": Prediction(maximal_memory.full_history, "controls", "the full history")},
    ),
    "retrieval_substitution": Account(
        "7.2",
        "retrieval",
        "Can looking facts up replace holding them?",
        {
            "accuracy": Prediction(retrieval.retrieval_accuracy, "controls", "the accuracy of look-ups"),
            "efficiency": Prediction(retrieval.retrieval_efficiency, "controls", "their cost"),
            "resumption": Prediction(retrieval.retrieval_resumption, "interruption", "resuming by look-ups"),
        },
    ),
    "generic_recency": Account(
        "7.3",
        "recency",
        "Does recency alone explain what is kept?",
        {
            "relevance": Prediction(recency.relevance_at_one_age, CURVES, "choices among facts of one age"),
            "age": Prediction(recency.age_at_one_relevance, CURVES, "choices between ages"),
            "relations": Prediction(
                recency.matched_workspaces, "relational-core", "workspaces matched in age", needed=False
            ),
        },
    ),
    "token_budget": Account(
        "7.3",
        "token budget",
        "Does a plain summary with the same budget do as well?",
        {
            "accuracy": Prediction(summaries.summary_accuracy, "controls", "a summary's accuracy"),
            "ablation": Prediction(
                summaries.summary_ablation, "summary-ablation", "a summary under ablation"
            ),
        },
    ),
    "fixed_compromise": Account(
        "7.4",
        "fixed compromise",
        "Is one fixed overlap as good as adapting it?",
        {
            "one_overlap": Prediction(fixed_compromise.one_overlap, CURVES, "one overlap for all regimes"),
            "adapting": Prediction(fixed_compromise.adapting, "adaptive", "an adaptive policy"),
        },
    ),
}
