# The design of VERINA (github.com/sunblaze-ucb/verina). docs/studies.md says where it differs.
# It needs a checkout in verina/, and OPENAI_API_KEY. Prices are for a million tokens, and are examples.
out: runs/verina-study
budget: 100

every_grid:
  suite: verina
  prompts: [fewshot] # two worked examples
  models:
    - {model: "openai:gpt-4o-mini", label: gpt-4o-mini, max_tokens: 10000, input_price: 0.15, output_price: 0.6}

grids:
  # Each part alone. An informed prompt also shows the reference's other part.
  code: {job: code, prompts: [fewshot, informed_fewshot], k: 5}
  spec: {job: spec, prompts: [fewshot, informed_fewshot], k: 5}
  proof: {job: proof, k: 16}
  # The compositions.
  code+spec: {job: code+spec}
  code+proof: {job: code+proof, prompts: [fewshot, informed_fewshot]}
  spec+proof: {job: spec+proof, prompts: [fewshot, informed_fewshot]}
  code+spec+proof: {job: code+spec+proof}
  # Its control is direct sampling, in the grid `proof`.
  refinement: {job: proof, turns: 16}

analyses:
  parts: {notebook: 03_comparison, runs: [code, spec, proof]} # rates, pass@k, and the effect of the reference
  compositions: {notebook: 09_code_spec_proof, runs: [code+spec, code+proof, spec+proof, code+spec+proof]}
  refinement_against_sampling: {notebook: 05_repair, runs: [refinement, proof]}

key_free:
  suite: lean
  problems: [clamp]
  models:
    - oracle
    - none
    - {model: "python:examples.studies.stand_in:hand_back", label: scripted, input_price: 0, output_price: 0}
  k: 1
