-- !benchmark @start import type=solution

-- !benchmark @end import

-- !benchmark @start solution_aux

-- !benchmark @end solution_aux

-- !benchmark @start precond_aux

-- !benchmark @end precond_aux

@[reducible, simp]
def toBase_precond (n : Nat) (base : Nat) : Prop :=
  -- !benchmark @start precond
  2 ≤ base
  -- !benchmark @end precond

-- !benchmark @start code_aux
def digitsOf (base : Nat) (h_base : 2 ≤ base) (n : Nat) : List Nat :=
  if n = 0 then [] else n % base :: digitsOf base h_base (n / base)
termination_by n
decreasing_by exact Nat.div_lt_self (by omega) h_base
-- !benchmark @end code_aux

def toBase (n : Nat) (base : Nat) (h_precond : toBase_precond (n) (base)) : List Nat :=
  -- !benchmark @start code
  digitsOf base h_precond n
  -- !benchmark @end code

-- !benchmark @start postcond_aux
def valueOf (base : Nat) : List Nat → Nat
  | [] => 0
  | digit :: rest => digit + base * valueOf base rest
-- !benchmark @end postcond_aux

@[reducible, simp]
def toBase_postcond (n : Nat) (base : Nat) (result : List Nat) (h_precond : toBase_precond (n) (base)) : Prop :=
  -- !benchmark @start postcond
  valueOf base result = n ∧ (∀ digit ∈ result, digit < base) ∧ result.getLast? ≠ some 0
  -- !benchmark @end postcond

-- !benchmark @start proof_aux
theorem digitsOf_value (base : Nat) (h_base : 2 ≤ base) (n : Nat) :
    valueOf base (digitsOf base h_base n) = n := by
  fun_induction digitsOf base h_base n <;> simp_all [valueOf, Nat.mod_add_div]

theorem digitsOf_small (base : Nat) (h_base : 2 ≤ base) (n : Nat) :
    ∀ digit ∈ digitsOf base h_base n, digit < base := by
  fun_induction digitsOf base h_base n with
  | case1 => simp
  | case2 n _ ih => exact List.forall_mem_cons.mpr ⟨Nat.mod_lt n (by omega), ih⟩

theorem digitsOf_last (base : Nat) (h_base : 2 ≤ base) (n : Nat) :
    (digitsOf base h_base n).getLast? ≠ some 0 := by
  fun_induction digitsOf base h_base n with
  | case1 => simp
  | case2 n h_n ih =>
    have h_value := digitsOf_value base h_base (n / base)
    cases h_rest : digitsOf base h_base (n / base) with
    | nil =>
      have h_division := Nat.mod_add_div n base
      rw [← h_value, h_rest] at h_division
      simp [valueOf] at h_division ⊢
      omega
    | cons digit rest => rwa [List.getLast?_cons_cons, ← h_rest]
-- !benchmark @end proof_aux

theorem toBase_spec_satisfied (n : Nat) (base : Nat) (h_precond : toBase_precond (n) (base)) :
    toBase_postcond (n) (base) (toBase (n) (base) h_precond) h_precond := by
  -- !benchmark @start proof
  exact ⟨digitsOf_value base h_precond n, digitsOf_small base h_precond n, digitsOf_last base h_precond n⟩
  -- !benchmark @end proof
