"""The models that burnish names. When one is retired, replace it here; a test then lists the docs to mend."""

DEFAULT_MODEL = "local:ibm-granite/granite-3.3-2b-instruct"
"""It takes every role for which no model is named, so that a default is never a paid model."""

EXAMPLE_MODEL = "openai:gpt-6-luna"
"""The hosted model that `init` suggests."""

OTHER_EXAMPLES = ("openai:gpt-6.2-sol", "anthropic:claude-sonnet-5-6", "gemini:gemini-3.8-flash")
"""The other hosted models that the docs may name."""
