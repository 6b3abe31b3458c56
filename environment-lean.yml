# Lean is large, so it has a prefix of its own inside the main one, and `make demo` does without it.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - lean4=4.33
  # For its allocator, which makes a proof about an eighth quicker. evalkit works without it.
  - gperftools
