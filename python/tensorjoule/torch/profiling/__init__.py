"""Splits a step's joules; docs/internals/profile.md explains the method, and `session` runs it."""
