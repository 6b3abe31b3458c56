# 3 models x 7 tasks x 3 prompts x 10 samples, for notebooks/02_grid.ipynb. It needs ANTHROPIC_API_KEY.
# Prices are for a million tokens. These are examples: put in your provider's.
suite: core
problems: [p1_abs, p2_max, p3_linear_search, p4_binary_search, p5_lower_bound, p6_max_profit, p7_partition]
prompts: [base, versioned, fewshot]
k: 10
models:
  - {model: "anthropic:claude-haiku-4-5", label: haiku, input_price: 1, output_price: 5}
  - {model: "anthropic:claude-sonnet-4-6", label: sonnet, input_price: 3, output_price: 15}
  - {model: "anthropic:claude-opus-4-8", label: opus, input_price: 5, output_price: 25}
budget: 25
out: runs/grid
