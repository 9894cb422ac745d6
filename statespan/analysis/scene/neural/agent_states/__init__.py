"""An agent's recorded states, through the estimators and tests that sensors go through."""
