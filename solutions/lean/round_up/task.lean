-- !benchmark @start import type=solution

-- !benchmark @end import

-- !benchmark @start solution_aux

-- !benchmark @end solution_aux

-- !benchmark @start precond_aux

-- !benchmark @end precond_aux

@[reducible, simp]
def roundUp_precond (n : Nat) (step : Nat) : Prop :=
  -- !benchmark @start precond
  0 < step
  -- !benchmark @end precond

-- !benchmark @start code_aux

-- !benchmark @end code_aux

def roundUp (n : Nat) (step : Nat) (h_precond : roundUp_precond (n) (step)) : Nat :=
  -- !benchmark @start code
  if n % step = 0 then n else step * (n / step + 1)
  -- !benchmark @end code

-- !benchmark @start postcond_aux

-- !benchmark @end postcond_aux

@[reducible, simp]
def roundUp_postcond (n : Nat) (step : Nat) (result : Nat) (h_precond : roundUp_precond (n) (step)) : Prop :=
  -- !benchmark @start postcond
  result % step = 0 ∧ n ≤ result ∧ result < n + step
  -- !benchmark @end postcond

-- !benchmark @start proof_aux

-- !benchmark @end proof_aux

theorem roundUp_spec_satisfied (n : Nat) (step : Nat) (h_precond : roundUp_precond (n) (step)) :
    roundUp_postcond (n) (step) (roundUp (n) (step) h_precond) h_precond := by
  -- !benchmark @start proof
  unfold roundUp roundUp_postcond
  have h_step : 0 < step := h_precond
  have h_division := Nat.div_add_mod n step
  have h_remainder := Nat.mod_lt n h_step
  split
  · omega
  · refine ⟨Nat.mul_mod_right _ _, ?_⟩
    rw [Nat.mul_succ]
    omega
  -- !benchmark @end proof
