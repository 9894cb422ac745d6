"""From a protocol to its task."""

from collections.abc import Callable
from typing import Any

from statespan.experiment.scene.task import SceneTask
from statespan.experiment.task import Task
from statespan.experiment.workspace.task import WorkspaceTask
from statespan.protocols.base import Protocol

TASKS: dict[str, Callable[[Any, int], Task]] = {"scene": SceneTask, "workspace": WorkspaceTask}


def make_task(protocol: Protocol, seed: int) -> Task:
    return TASKS[protocol.task](protocol, seed)
