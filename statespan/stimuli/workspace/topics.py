"""The pages of the instructions that a protocol needs beyond those of its experiment."""

from statespan.protocols.workspace.cells import recipes
from statespan.protocols.workspace.schema import WorkspaceProtocol
from statespan.protocols.workspace.structures import converges, has_twins


def page_topics(protocol: WorkspaceProtocol) -> set[str]:
    """Return the topics on the shape of a proof, on feedback, on being asked for a quota, and on the cue."""
    topics = {"feedback"} if protocol.feedback.after_answers else set()
    topics.add("branches" if converges(protocol) else "chains")
    if has_twins(protocol):
        topics.add("roles")
    if (adaptive := protocol.adaptive) and (adaptive.always_ask or "commit" in adaptive.policies):
        topics.add("always-ask" if adaptive.always_ask else "sometimes-ask")
        if any(protocol.known_regimes[regime].cue for regime in recipes(protocol)):
            topics.add("cue")
    return topics
