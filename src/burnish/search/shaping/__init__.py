"""Shaping, for any method: the objective, and the probe that finds a task's preference."""
