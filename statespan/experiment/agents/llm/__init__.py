"""Language models as participants, through any server of OpenAI's chat-completions protocol."""

from statespan.experiment.agents.llm.workspace import workspace_agent, workspace_cost

__all__ = ["workspace_agent", "workspace_cost"]
