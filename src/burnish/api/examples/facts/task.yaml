# Factual questions, judged against a reference. A language model wrote the rows and the references.
system: You are a helpful assistant.
requirements: The answer is correct, direct and brief.
data: questions.csv
target: reference
metric: judge
max_tokens: 48
budget_calls: 1000
