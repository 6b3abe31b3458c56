-- !benchmark @start import type=solution

-- !benchmark @end import

-- !benchmark @start solution_aux

-- !benchmark @end solution_aux

-- !benchmark @start precond_aux

-- !benchmark @end precond_aux

@[reducible, simp]
def hexDigit_precond (n : Nat) : Prop :=
  -- !benchmark @start precond
  n < 16
  -- !benchmark @end precond

-- !benchmark @start code_aux

-- !benchmark @end code_aux

def hexDigit (n : Nat) (h_precond : hexDigit_precond (n)) : Char :=
  -- !benchmark @start code
  if n < 10 then Char.ofNat ('0'.toNat + n) else Char.ofNat ('a'.toNat + (n - 10))
  -- !benchmark @end code

-- !benchmark @start postcond_aux
def digitValue (c : Char) : Option Nat :=
  if '0' ≤ c ∧ c ≤ '9' then some (c.toNat - '0'.toNat)
  else if 'a' ≤ c ∧ c ≤ 'f' then some (c.toNat - 'a'.toNat + 10)
  else none
-- !benchmark @end postcond_aux

@[reducible, simp]
def hexDigit_postcond (n : Nat) (result : Char) (h_precond : hexDigit_precond (n)) : Prop :=
  -- !benchmark @start postcond
  digitValue result = some n
  -- !benchmark @end postcond

-- !benchmark @start proof_aux

-- !benchmark @end proof_aux

theorem hexDigit_spec_satisfied (n : Nat) (h_precond : hexDigit_precond (n)) :
    hexDigit_postcond (n) (hexDigit (n) h_precond) h_precond := by
  -- !benchmark @start proof
  have h_all : ∀ k (h : k < 16), digitValue (hexDigit k h) = some k := by decide
  exact h_all n h_precond
  -- !benchmark @end proof
