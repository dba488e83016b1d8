# Route a shop's support messages to a team. A language model wrote and labelled the rows.
prompt: |
  Which team should handle this customer message: billing, shipping, account or technical?

  {message}
data: tickets.csv
target: team
max_tokens: 16  # as in production: only a label is wanted
budget_calls: 1000

# With no model named, a small one runs on this machine.
# model: openai:gpt-6-luna
