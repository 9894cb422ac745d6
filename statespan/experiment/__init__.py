"""Playing a schedule: the task loops, the screens that a person sees, and the agents."""
