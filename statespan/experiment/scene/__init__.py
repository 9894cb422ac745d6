"""Playing the scene task."""
