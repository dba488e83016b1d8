# Short creative writing, with no right answers: a judge scores. A language model wrote the rows.
system: You are a writing assistant. Keep it short.
requirements: The writing is imaginative and vivid, and it does what was asked.
data: requests.csv
max_tokens: 48
budget_calls: 1000
