"""The scene task: who holds which key, while the scene changes."""
