"""What a new prompt must not break. Guards steer the search, and are checked again on the held-out rows."""

from burnish.core.registry import Registry
from burnish.evaluation.guards.guard import Guard

GUARDS: Registry[type[Guard]] = Registry(
    "guard",
    {
        "form": "burnish.evaluation.guards.form:FormGuard",
        "coverage": "burnish.evaluation.guards.coverage:CoverageGuard",
        "hard-rules": "burnish.evaluation.guards.hard_rules:HardRulesGuard",
        "rules": "burnish.evaluation.guards.rules:RulesGuard",
        "privacy": "burnish.evaluation.guards.privacy:PrivacyGuard",
    },
)
