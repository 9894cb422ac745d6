"""Behaviour: tables of episodes and transitions, and what they show."""
