"""People beside agents: the same schedules, agreement, and which agent explains a person best."""
