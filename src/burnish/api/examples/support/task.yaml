# Route a shop's support messages to a team. A language model wrote and labelled the rows.
# Only the rows show the house rules: what goes to care, growth and trust.
prompt: |
  You route a shop's customer messages. The teams are account, billing, care, growth, shipping, technical and trust.
  Reply with only the name of the team that should handle the message.

  Message: {message}
data: tickets.csv
target: team
max_tokens: 8  # as in production: only a label is wanted
budget_calls: 400

# With no model named, a small one runs on this machine.
# model: openai:gpt-6-luna
