"""The experiments of the entropy paper."""
