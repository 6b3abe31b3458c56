"""Run code and contracts on concrete values, as Dafny's own compiler translates them."""
