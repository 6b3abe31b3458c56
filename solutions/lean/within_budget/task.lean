-- !benchmark @start import type=solution

-- !benchmark @end import

-- !benchmark @start solution_aux

-- !benchmark @end solution_aux

-- !benchmark @start precond_aux

-- !benchmark @end precond_aux

@[reducible, simp]
def withinBudget_precond (prices : List Nat) (budget : Nat) : Prop :=
  -- !benchmark @start precond
  True
  -- !benchmark @end precond

-- !benchmark @start code_aux
def buy : List Nat → Nat → Nat
  | [], _ => 0
  | price :: rest, money => if price ≤ money then buy rest (money - price) + 1 else 0
-- !benchmark @end code_aux

def withinBudget (prices : List Nat) (budget : Nat) (h_precond : withinBudget_precond (prices) (budget)) : Nat :=
  -- !benchmark @start code
  buy prices budget
  -- !benchmark @end code

-- !benchmark @start postcond_aux

-- !benchmark @end postcond_aux

@[reducible, simp]
def withinBudget_postcond (prices : List Nat) (budget : Nat) (result : Nat) (h_precond : withinBudget_precond (prices) (budget)) : Prop :=
  -- !benchmark @start postcond
  result ≤ prices.length ∧
  (prices.take result).sum ≤ budget ∧
  (result < prices.length → budget < (prices.take (result + 1)).sum)
  -- !benchmark @end postcond

-- !benchmark @start proof_aux
theorem buy_affordable (prices : List Nat) (money : Nat) :
    buy prices money ≤ prices.length ∧ (prices.take (buy prices money)).sum ≤ money := by
  fun_induction buy prices money <;> simp <;> omega

theorem buy_longest (prices : List Nat) (money : Nat) :
    buy prices money < prices.length → money < (prices.take (buy prices money + 1)).sum := by
  fun_induction buy prices money <;> simp <;> omega
-- !benchmark @end proof_aux

theorem withinBudget_spec_satisfied (prices : List Nat) (budget : Nat) (h_precond : withinBudget_precond (prices) (budget)) :
    withinBudget_postcond (prices) (budget) (withinBudget (prices) (budget) h_precond) h_precond := by
  -- !benchmark @start proof
  have ⟨h_length, h_sum⟩ := buy_affordable prices budget
  exact ⟨h_length, h_sum, buy_longest prices budget⟩
  -- !benchmark @end proof
