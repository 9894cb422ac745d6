"""Stand-ins for people."""

from statespan.dataset.importing import store_visit
from statespan.dataset.study.journal import MemoryJournal
from statespan.experiment.agents.naming import AgentChoice
from statespan.experiment.task import make_task
from statespan.experiment.visit.offline import make_header, play_virtually


def add_rehearsal(study, participant, protocol, agent):
    """Store an agent's visit as a person's rehearsal."""
    task = make_task(study.protocol(protocol), int(participant))
    log = MemoryJournal(
        make_header(task, participant=participant, agent="human", synthetic=True, protocol=protocol)
    )
    play_virtually(task, task.agent(AgentChoice(agent)), log)
    store_visit(study, log.journal)
