-- !benchmark @start import type=solution

-- !benchmark @end import

-- !benchmark @start solution_aux

-- !benchmark @end solution_aux

-- !benchmark @start precond_aux

-- !benchmark @end precond_aux

@[reducible, simp]
def exactPostage_precond (amount : Nat) : Prop :=
  -- !benchmark @start precond
  True
  -- !benchmark @end precond

-- !benchmark @start code_aux

-- !benchmark @end code_aux

def exactPostage (amount : Nat) (h_precond : exactPostage_precond (amount)) : Bool :=
  -- !benchmark @start code
  7 * (3 * amount % 4) ≤ amount
  -- !benchmark @end code

-- !benchmark @start postcond_aux

-- !benchmark @end postcond_aux

@[reducible, simp]
def exactPostage_postcond (amount : Nat) (result : Bool) (h_precond : exactPostage_precond (amount)) : Prop :=
  -- !benchmark @start postcond
  result = true ↔ ∃ fours sevens : Nat, 4 * fours + 7 * sevens = amount
  -- !benchmark @end postcond

-- !benchmark @start proof_aux
theorem fewest_sevens (fours sevens : Nat) : 3 * (4 * fours + 7 * sevens) % 4 ≤ sevens := by
  omega
-- !benchmark @end proof_aux

theorem exactPostage_spec_satisfied (amount : Nat) (h_precond : exactPostage_precond (amount)) :
    exactPostage_postcond (amount) (exactPostage (amount) h_precond) h_precond := by
  -- !benchmark @start proof
  simp only [exactPostage_postcond, exactPostage, decide_eq_true_eq]
  constructor
  · intro h_enough
    exact ⟨(amount - 7 * (3 * amount % 4)) / 4, 3 * amount % 4, by omega⟩
  · rintro ⟨fours, sevens, rfl⟩
    have := fewest_sevens fours sevens
    omega
  -- !benchmark @end proof
