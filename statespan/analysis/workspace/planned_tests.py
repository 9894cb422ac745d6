"""What a preregistration says of a workspace protocol."""

from collections.abc import Iterator

from statespan.analysis.workspace.hypotheses.shortcuts import YARDSTICKS, open_shortcuts
from statespan.analysis.workspace.hypotheses.wording import (
    CLAIMS,
    describe_gate,
    describe_inference,
    describe_models,
    describe_test,
)
from statespan.protocols.workspace.schema import WorkspaceProtocol


def planned_tests(protocol: WorkspaceProtocol) -> Iterator[str]:
    """Yield the paragraphs on its hypotheses, their tests and the models."""
    design, tested = protocol.design, _hypotheses(protocol)
    last = design.first_seed + design.seeds - 1
    yield f"A visit has {protocol.n_episodes} episodes, on the world seeds {design.first_seed} to {last}."
    for name in tested:
        agents = f"Its shortcut agents are {', '.join(f'`{agent}`' for agent in YARDSTICKS[name].agents)}."
        test = [describe_test(name, protocol.analysis), agents, *open_shortcuts(name, protocol)]
        yield f"**{name}.** {CLAIMS[name].prediction} {' '.join(test)}"
    if not tested:
        yield "This protocol is exploratory: it tests none of H1 to H6."
    yield describe_inference(protocol.analysis)
    if tested:
        yield describe_gate()
    if protocol.experiment in CLAIMS["H2"].experiments:
        yield describe_models(protocol.analysis)


def _hypotheses(protocol: WorkspaceProtocol) -> list[str]:
    """Return the hypotheses of the protocol's experiment, less those whose demand it does not vary."""
    names = [name for name, claim in CLAIMS.items() if protocol.experiment in claim.experiments]
    if protocol.horizon:
        levels = {"H1": len(protocol.horizon.horizons), "H2": len(protocol.horizon.volatilities)}
    elif protocol.volatility:
        levels = {"H2": len(protocol.volatility.revised)}
    else:
        regimes = protocol.design.regimes
        levels = {"H2": len(set(regimes) - {"influx"})} if regimes else {}
    return [name for name in names if levels.get(name, 2) > 1]
