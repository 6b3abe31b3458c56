# Parameters for notebooks/02_grid.ipynb, whose first code cell lists them all. As they stand they need no key.
suite: tasks # a folder of your own, or a built-in suite such as core
models:
  - none # hands the task back unchanged
  - oracle # answers with the file as you wrote it
  # This one needs ANTHROPIC_API_KEY. Prices are for a million tokens. Other providers are in docs/models.md.
  # - {model: "anthropic:claude-haiku-4-5", label: haiku, max_tokens: 4000, input_price: 1, output_price: 5}
prompts: [base]
k: 1
out: runs/first
