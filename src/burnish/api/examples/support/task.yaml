# Route a shop's support messages to a team. A language model wrote and labelled the rows.
# The shop has three house rules, which only the rows show. See whether burnish finds them.
prompt: |
  You route a shop's customer messages. The teams are billing, shipping, account and technical.
  Reply with only the name of the team that should handle the message.

  Message: {message}
data: tickets.csv
target: team
max_tokens: 8  # as in production: only a label is wanted
budget_calls: 400

# With no model named, a small one runs on this machine.
# model: openai:gpt-6-luna
