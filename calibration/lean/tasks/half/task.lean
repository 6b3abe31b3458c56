-- !benchmark @start import type=solution

-- !benchmark @end import

-- !benchmark @start solution_aux

-- !benchmark @end solution_aux

-- !benchmark @start precond_aux

-- !benchmark @end precond_aux

@[reducible, simp]
def half_precond (n : Nat) : Prop :=
  -- !benchmark @start precond
  n % 2 = 0
  -- !benchmark @end precond

-- !benchmark @start code_aux
def pairs : Nat → Nat
  | 0 | 1 => 0
  | k + 2 => pairs k + 1
-- !benchmark @end code_aux

def half (n : Nat) (h_precond : half_precond (n)) : Nat :=
  -- !benchmark @start code
  pairs n
  -- !benchmark @end code

-- !benchmark @start postcond_aux
abbrev IsHalfOf (part whole : Nat) : Prop := 2 * part = whole
-- !benchmark @end postcond_aux

@[reducible, simp]
def half_postcond (n : Nat) (result : Nat) (h_precond : half_precond (n)) : Prop :=
  -- !benchmark @start postcond
  IsHalfOf result n
  -- !benchmark @end postcond

-- !benchmark @start proof_aux
theorem pairs_eq (n : Nat) : pairs n = n / 2 := by
  fun_induction pairs n <;> omega
-- !benchmark @end proof_aux

theorem half_spec_satisfied (n : Nat) (h_precond : half_precond (n)) :
    half_postcond (n) (half (n) h_precond) h_precond := by
  -- !benchmark @start proof
  have h_even : n % 2 = 0 := h_precond
  show 2 * pairs n = n
  rw [pairs_eq]
  omega
  -- !benchmark @end proof
