# The design of dafny-eval (github.com/crishN144/dafny-eval), on evalkit's `core` suite. See docs/studies.md.
# It needs ANTHROPIC_API_KEY. Prices are for a million tokens, and are examples: put in your provider's.
out: runs/dafny-eval
budget: 40

every_grid:
  suite: core
  k: 10
  models:
    - {model: "anthropic:claude-haiku-4-5", label: haiku, input_price: 1, output_price: 5}
    - {model: "anthropic:claude-sonnet-4-6", label: sonnet, input_price: 3, output_price: 15}
    - {model: "anthropic:claude-opus-4-8", label: opus, input_price: 5, output_price: 25}

grids:
  matrix:
    problems: [p1_abs, p2_max, p3_linear_search, p4_binary_search, p5_lower_bound, p6_max_profit, p7_partition]
    prompts: [base, versioned, fewshot]
  compositional:
    problems: [p9_pipeline, p10_make_positive]
  repair:
    problems: [p6_max_profit, p8_clamp]
    turns: 4

analyses:
  matrix_figures: {notebook: 04_figures, runs: [matrix]} # the capability matrix, and the prompt effect
  matrix_tests: {notebook: 03_comparison, runs: [matrix]}
  compositional_tests: {notebook: 03_comparison, runs: [compositional]}
  repair_against_resampling: {notebook: 05_repair, runs: [repair]}

key_free:
  models:
    - oracle
    - none
    - {model: "python:examples.studies.stand_in:hand_back", label: scripted, input_price: 0, output_price: 0}
  k: 4
