"""What the workspace task's tests share: small protocols, a witness, and hands for the real window."""

from dataclasses import dataclass, field

from statespan.analysis.workspace.tables import workspace_tables
from statespan.experiment.agents.naming import AgentChoice
from statespan.experiment.visit.offline import play_in_memory
from statespan.experiment.workspace.responder import AgentResponder
from statespan.protocols.catalogue import find_protocol, parse_protocol
from statespan.protocols.toml import read_toml
from statespan.stimuli.wording import read_wording
from statespan.stimuli.workspace import views
from statespan.stimuli.workspace.board import DONE, UNDO, lay_out, make_board
from statespan.stimuli.workspace.selection import Selection
from statespan.tasks.workspace import WorkspaceTask

EXPERIMENTS = [
    "horizon",
    "relational-core",
    "adaptive",
    "ablation",
    "synergy",
    "interruption",
    "controls",
    "summary-ablation",
]
RIG = 'format = 1\n[display]\nwidth_cm = 53\ndistance_cm = 60\n[keys]\nbackend = "event"\n'
BUTTON_BOX = 'cursor = ["1", "2", "3"]\n'


def protocol(name="workspace-smoke", **tables):
    """Return a built-in protocol with some settings changed."""
    content = read_toml(find_protocol(name))
    changed = {table: content.get(table, {}) | settings for table, settings in tables.items()}
    return parse_protocol(content | changed, "test")


def small(name, seeds=1):
    shorter = {"transitions": 12} if name == "adaptive" else {}
    return protocol(name, design={"seeds": seeds, "samples": 1}, world=shorter)


def events_of(settings, agent, seed=1):
    task = WorkspaceTask(settings, seed)
    return play_in_memory(
        task, task.agent(AgentChoice(agent)) if isinstance(agent, str) else AgentResponder(agent)
    )


def tables_of(settings, agent, seed=1):
    return workspace_tables(events_of(settings, agent, seed))


@dataclass
class Witness:
    """Sits where a person would, and keeps each view with an agent's reply to it."""

    responder: object
    seen: list = field(default_factory=list)

    @property
    def writes_summaries(self):
        return self.responder.writes_summaries

    def confide(self, turn):
        self.responder.confide(turn)

    def respond(self, view, onset, pressed):
        reply = self.responder.respond(view, onset, pressed)
        self.seen.append((view, reply.value))
        return reply


def script(task, episodes, agent):
    """Return every view of these episodes that waits for a reply, and what an agent replies."""
    witness = Witness(task.agent(AgentChoice(agent)))
    play_in_memory(task, witness, episodes)
    return witness.seen


def items_to_mark(board, reply):
    match board.view:
        case views.Step():
            groups = [group for group in board.groups if group.open]
            best = [[id_ for id_ in reply if any(i.key == id_ for i in g.items)][: g.most] for g in groups]
            return list(reply[: board.total]) if board.total else [id_ for ids in best for id_ in ids]
        case views.Query():
            return [reply.choice, *reply.cited]
    return [] if reply is None else [str(reply)]


@dataclass
class Hands:
    """Carries out a script at the window, with the mouse, the keys or a button box."""

    run: object
    size: tuple = (1280, 720)
    before_done: object = None  # called with the view once everything is marked

    def play(self, view, reply, device):
        shown = ("briefing", "choice", "query", "commit", "search")
        self.run.event(*shown, *(f"practice_{name}" for name in shown))
        board = make_board(view, read_wording("workspace"))
        selection, wanted = Selection(board), items_to_mark(board, reply)
        # A slip, taken back, comes first.
        for target in [*([wanted[-1], UNDO] if wanted else []), *wanted]:
            getattr(self, device)(selection, target)
            self.run.event("toggle", "practice_toggle")
            selection.undo() if target == UNDO else selection.toggle(target)
            if device == "box" and selection.full:
                selection.cursor = DONE
        if self.before_done:
            self.before_done(view)
        getattr(self, device)(selection, DONE)

    def mouse(self, selection, target):
        x, y = lay_out(selection.board, *self.size)[target].centre
        self.run.xdotool("mousemove", round(x), round(y), "click", 1)

    def keys(self, selection, target):
        presses = []
        while target not in (UNDO, DONE) and target not in (
            column := [selection.key_in_row(r) for r in range(8)]
        ):
            presses.append("Right")
            selection.switch_column(1)
        self.run.press(*presses, {UNDO: "BackSpace", DONE: "space"}.get(target) or column.index(target) + 1)

    def box(self, selection, target):
        steps = selection.targets.index(target) - selection.targets.index(selection.cursor)
        selection.move(steps)
        self.run.press(*["2" if steps > 0 else "1"] * abs(steps), "3")


def read_instructions(run, on_page=lambda page: None):
    while True:
        page, pages = run.line("On screen: instructions").split()[-1].split("/")
        on_page(page)
        run.press("space")
        if page == pages:
            return
