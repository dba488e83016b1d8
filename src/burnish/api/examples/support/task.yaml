# Route a shop's support messages to a team. A language model wrote and labelled the rows.
prompt: |
  Which team should handle this customer message: billing, shipping, account or technical?

  {message}
data: tickets.csv
target: team
max_tokens: 16  # as in production: only a label is wanted
budget_calls: 1000

# With no model named, SmolLM2 runs on this machine: 360M as the target, 1.7B as the optimizer.
# model: openai:gpt-5-mini
