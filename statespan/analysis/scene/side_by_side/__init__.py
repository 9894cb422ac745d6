"""People, rule agents and networks on the same schedules."""
