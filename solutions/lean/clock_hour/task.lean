-- !benchmark @start import type=solution

-- !benchmark @end import

-- !benchmark @start solution_aux

-- !benchmark @end solution_aux

-- !benchmark @start precond_aux

-- !benchmark @end precond_aux

@[reducible, simp]
def clockHour_precond (hour : Nat) (shift : Int) : Prop :=
  -- !benchmark @start precond
  1 ≤ hour ∧ hour ≤ 12
  -- !benchmark @end precond

-- !benchmark @start code_aux

-- !benchmark @end code_aux

def clockHour (hour : Nat) (shift : Int) (h_precond : clockHour_precond (hour) (shift)) : Nat :=
  -- !benchmark @start code
  let position := (((hour : Int) + shift) % 12).toNat
  if position = 0 then 12 else position
  -- !benchmark @end code

-- !benchmark @start postcond_aux

-- !benchmark @end postcond_aux

@[reducible, simp]
def clockHour_postcond (hour : Nat) (shift : Int) (result : Nat) (h_precond : clockHour_precond (hour) (shift)) : Prop :=
  -- !benchmark @start postcond
  1 ≤ result ∧ result ≤ 12 ∧ ((hour : Int) + shift - (result : Int)) % 12 = 0
  -- !benchmark @end postcond

-- !benchmark @start proof_aux

-- !benchmark @end proof_aux

theorem clockHour_spec_satisfied (hour : Nat) (shift : Int) (h_precond : clockHour_precond (hour) (shift)) :
    clockHour_postcond (hour) (shift) (clockHour (hour) (shift) h_precond) h_precond := by
  -- !benchmark @start proof
  unfold clockHour clockHour_postcond
  grind
  -- !benchmark @end proof
