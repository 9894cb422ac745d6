"""Each hypothesis and its test in words, for the report and the preregistration alike."""

from dataclasses import dataclass

from statespan.protocols.statistics import StatisticsSettings


@dataclass(frozen=True)
class Claim:
    """A hypothesis in words, with the experiments that test it."""

    question: str
    prediction: str
    experiments: tuple[str, ...]  # those that bear on it, its own first
    protocol: str  # a built-in one
    test: str  # a template over the settings


_SHIFT = (
    "The optimum at each {0} is the centroid of the plateau, the part of the accuracy curve above {{plateau:.0%}} of "
    "its peak. Its linear trend over the range of {0} gets a cluster bootstrap interval. Support also takes a "
    "permutation test of the whole curve's centre of mass, and accuracy above random ranking at both ends of the "
    "range. The smallest shift that matters is {{smallest_shift:g}}."
)
_SMALLEST = " The smallest difference that matters is {smallest_effect:.1%}."
CLAIMS = {
    "H1": Claim(
        "Does the best overlap rise with the integration horizon?",
        "The optimal overlap increases with the integration horizon.",
        ("horizon",),
        "horizon",
        _SHIFT.format("horizon"),
    ),
    "H2": Claim(
        "Does the best overlap fall with volatility?",
        "The optimal overlap decreases with volatility.",
        ("volatility", "overlap", "horizon"),
        "volatility",
        _SHIFT.format("volatility"),
    ),
    "H3": Claim(
        "Do preserved relations help, beyond the same items?",
        "A workspace that preserves the proof's relations gives higher accuracy than an item-matched one.",
        ("relational-core",),
        "relational-core",
        "Relation-preserved and item-matched workspaces are compared within seed and kind of matching. Where there "
        "are role twins, which hold the same cards with three turned round, they alone decide. Support takes the "
        "advantage in the answers themselves, whatever is cited, and more retention of the preserved relations "
        "than the quota gives by chance." + _SMALLEST,
    ),
    "H4": Claim(
        "Does choosing the overlap beat every fixed overlap?",
        "A policy that commits to a quota before each block beats every fixed quota.",
        ("adaptive",),
        "adaptive",
        "The share of queries answered under commit-ahead is compared with each fixed quota, and the estimate is "
        "the smallest lead. Support also takes a lead over the yoked sequence, and both leads again when one "
        "noise-free ranker replays the quotas. The ceiling is that ranker's lead under the best linear rule of the "
        "expected change and the links held, chosen on development seeds. Contradiction takes a ceiling of twice "
        "the smallest difference that matters. Regimes with a cue decide only where no others can, and with fresh "
        "worlds those without room under the ceiling are left out." + _SMALLEST,
    ),
    "H5": Claim(
        "Does removing a critical relation change more than removing another?",
        "Ablating a proof-critical relation changes the next state and the answer more than a matched ablation.",
        ("ablation",),
        "ablation",
        "Critical and noncritical ablations are compared within seed and lag. The estimate is the extra loss of "
        "accuracy. Support also takes worse answers, and a larger Jensen-Shannon divergence of the next state from "
        "the baseline's, without the swapped facts." + _SMALLEST,
    ),
    "H6": Claim(
        "Do cues select the next update jointly?",
        "A joint model of the cues predicts choices better than an additive one, with cue-by-context interactions.",
        ("synergy",),
        "synergy",
        "Additive and joint logistic models of the choices are compared by log loss on {folds} folds of held-out "
        "seeds. Support also takes a cue-by-context interaction in the removals, and accuracy above what a sum of "
        "cues can reach: 75% with two candidates and 78% with three. Where branches must meet, it also takes more "
        "than 50% in the doubled items, which counting routes does not solve. The smallest synergy that "
        "matters is {smallest_synergy:g} nats.",
    ),
}
CORRECTIONS = {"holm": "Holm's correction", "bonferroni": "Bonferroni's correction", "none": "no correction"}


def describe_test(hypothesis: str, settings: StatisticsSettings) -> str:
    """Return the methods paragraph on one hypothesis's test."""
    return CLAIMS[hypothesis].test.format(**settings.model_dump())


def describe_inference(settings: StatisticsSettings) -> str:
    """Return the methods paragraph that all the tests share."""
    success = (
        "a right answer with a valid cited proof" if settings.outcome == "proof_valid" else "a right answer"
    )
    return (
        f"In the workspace task success is {success}, and failed replies count against it. Interrupted episodes, "
        f"development seeds and visits less than {settings.min_completed:.0%} complete are left out of the tests. "
        "The sampling unit is the seed for an agent, whose repeats of a seed are averaged; a claim about people must "
        "hold over people, and over the seeds that they share. Paired contrasts are judged by two-sided sign-flip "
        f"tests at alpha = {settings.alpha:g}, with {CORRECTIONS[settings.correction]} over the hypotheses tested in "
        f"a group. Resampling uses {settings.resamples:,} samples from seed {settings.seed}, and brackets hold "
        f"{100 * (1 - settings.alpha):g}% intervals. A hypothesis is contradicted where its interval rules out the "
        "smallest effect that matters."
    )


def describe_gate() -> str:
    """Return the methods paragraph on the gate that every verdict goes through."""
    return (
        "Agents that lack what a hypothesis claims play the group's episodes and get the same test. A verdict of "
        "supported stands only if the group's score is reliably above that of each agent whose score is reliably "
        "above 0, and reliably more than twice that of each agent that is itself supported. Against the agent "
        "that judges each card by itself, it is enough to rank links of the goal's chains reliably above their "
        "lookalikes. H5 also takes a reliable effect of the ablation on which new cards are admitted. "
        "A verdict is also inconclusive if the group proves more answers "
        "than is possible without foreseeing the question, if it beats the oracle or the ceiling in worlds that "
        "it met before, if a language model's prompts do not pass the leakage audit, or "
        "if an agent's answers or rankings draw on dropped cards (each at p ≤ .01). Where people do so, a verdict "
        "scored by valid proofs stands, and one scored by right answers only if valid proofs give it too. A memory "
        "that never decides a blind choice is not found, and can still raise the share of right answers."
    )


def describe_models(settings: StatisticsSettings) -> str:
    """Return the methods paragraph on the descriptive models."""
    slopes = (
        "uncorrelated random slopes for factors with five levels"
        if settings.random_slopes
        else "no random slopes"
    )
    return (
        "Success is also modelled by hierarchical logistic regression (GPBoost, Laplace approximation), with a "
        f"natural cubic spline of overlap of at most {settings.spline_df} degrees of freedom, horizon and volatility "
        "and their products with overlap, crossed random intercepts for person or model, seed and template where "
        f"each has three levels, and {slopes}. A quadratic logistic model with cluster-robust errors serves as a "
        f"check. Monotonic, quadratic and adaptive models are compared on {settings.folds} folds of held-out seeds. "
        "Mediation is exploratory, by products of linear paths."
    )
