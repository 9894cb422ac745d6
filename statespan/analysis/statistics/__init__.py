"""Estimates, intervals and tests over tables of episodes. Nothing here knows a hypothesis or a file."""
