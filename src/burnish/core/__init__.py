"""The plain types that all packages share."""

__version__ = "0.1.0"
