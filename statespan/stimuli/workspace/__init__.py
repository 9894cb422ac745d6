"""The micro-worlds of the workspace task, their schedule, and the cards that show them."""
