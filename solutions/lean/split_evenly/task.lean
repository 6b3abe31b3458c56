-- !benchmark @start import type=solution

-- !benchmark @end import

-- !benchmark @start solution_aux

-- !benchmark @end solution_aux

-- !benchmark @start precond_aux

-- !benchmark @end precond_aux

@[reducible, simp]
def splitEvenly_precond (n : Nat) : Prop :=
  -- !benchmark @start precond
  True
  -- !benchmark @end precond

-- !benchmark @start code_aux

-- !benchmark @end code_aux

def splitEvenly (n : Nat) (h_precond : splitEvenly_precond (n)) : Nat × Nat :=
  -- !benchmark @start code
  (n - n / 2, n / 2)
  -- !benchmark @end code

-- !benchmark @start postcond_aux

-- !benchmark @end postcond_aux

@[reducible, simp]
def splitEvenly_postcond (n : Nat) (result : Nat × Nat) (h_precond : splitEvenly_precond (n)) : Prop :=
  -- !benchmark @start postcond
  result.1 + result.2 = n ∧ result.2 ≤ result.1 ∧ result.1 ≤ result.2 + 1
  -- !benchmark @end postcond

-- !benchmark @start proof_aux

-- !benchmark @end proof_aux

theorem splitEvenly_spec_satisfied (n : Nat) (h_precond : splitEvenly_precond (n)) :
    splitEvenly_postcond (n) (splitEvenly (n) h_precond) h_precond := by
  -- !benchmark @start proof
  unfold splitEvenly splitEvenly_postcond
  grind
  -- !benchmark @end proof
