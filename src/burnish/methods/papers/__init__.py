"""The papers' methods, one to a file. Their meta-prompts are in `prompts`."""
