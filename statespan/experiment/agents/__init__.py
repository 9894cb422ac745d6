"""Responders that are not people."""
