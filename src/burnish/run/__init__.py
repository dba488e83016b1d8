"""A run from start to end: its plan, its budget, its searches and its folder."""
