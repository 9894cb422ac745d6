"""How likely each built-in agent is to respond as a person did, on the same schedule."""
