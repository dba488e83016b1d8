"""The metrics for replies that are data: JSON values and tool calls."""
