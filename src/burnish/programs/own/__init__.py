"""A user's own program, with whatever steps it takes: a Python function, or a command in any language."""
