# Lean is large, so it has a prefix of its own inside the main one, and `make demo` does without it.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - lean4=4.33
