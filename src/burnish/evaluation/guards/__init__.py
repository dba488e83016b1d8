"""What a new prompt must not break. Guards steer the search, and are checked again on the held-out rows."""

from burnish.core.registry import Registry
from burnish.evaluation.guards.guard import Guard

GUARDS: Registry[type[Guard]] = Registry("guard", {})
