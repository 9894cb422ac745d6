"""Playing the workspace task: the harness, the evaluator, and the seats of agents and people."""
