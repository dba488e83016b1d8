"""What turns prompts and a row into an output."""
