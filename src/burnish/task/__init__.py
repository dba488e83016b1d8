"""What the user asks for: settings, task files and templates. Nothing here calls a model."""
