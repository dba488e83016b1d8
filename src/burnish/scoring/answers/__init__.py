"""Reads the answer out of a reply. A reader never sees which answer is right."""
