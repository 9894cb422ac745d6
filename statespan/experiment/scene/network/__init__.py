"""A recurrent network that learns the scene task. Its weights and training need the extra `networks`."""
