-- !benchmark @start import type=solution

-- !benchmark @end import

-- !benchmark @start solution_aux

-- !benchmark @end solution_aux

-- !benchmark @start precond_aux

-- !benchmark @end precond_aux

@[reducible, simp]
def f_precond (n : Nat) : Prop :=
  -- !benchmark @start precond
  True
  -- !benchmark @end precond

-- !benchmark @start code_aux

-- !benchmark @end code_aux

def f (n : Nat) (h_precond : f_precond (n)) : Nat :=
  -- !benchmark @start code
  n
  -- !benchmark @end code

-- !benchmark @start postcond_aux

-- !benchmark @end postcond_aux

@[reducible, simp]
def f_postcond (n : Nat) (result : Nat) (h_precond : f_precond (n)) : Prop :=
  -- !benchmark @start postcond
  result = n
  -- !benchmark @end postcond

-- !benchmark @start proof_aux

-- !benchmark @end proof_aux

theorem f_spec (n : Nat) (h_precond : f_precond (n)) :
    f_postcond (n) (f (n) h_precond) h_precond := by
  -- !benchmark @start proof
  rfl
  -- !benchmark @end proof
