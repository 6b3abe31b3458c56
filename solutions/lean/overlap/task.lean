-- !benchmark @start import type=solution

-- !benchmark @end import

-- !benchmark @start solution_aux

-- !benchmark @end solution_aux

-- !benchmark @start precond_aux
abbrev IsInterval (p : Int × Int) : Prop := p.1 ≤ p.2
-- !benchmark @end precond_aux

@[reducible, simp]
def overlap_precond (a : Int × Int) (b : Int × Int) : Prop :=
  -- !benchmark @start precond
  IsInterval a ∧ IsInterval b
  -- !benchmark @end precond

-- !benchmark @start code_aux

-- !benchmark @end code_aux

def overlap (a : Int × Int) (b : Int × Int) (h_precond : overlap_precond (a) (b)) : Option (Int × Int) :=
  -- !benchmark @start code
  let lo := max a.1 b.1
  let hi := min a.2 b.2
  if lo ≤ hi then some (lo, hi) else none
  -- !benchmark @end code

-- !benchmark @start postcond_aux

-- !benchmark @end postcond_aux

@[reducible, simp]
def overlap_postcond (a : Int × Int) (b : Int × Int) (result : Option (Int × Int)) (h_precond : overlap_precond (a) (b)) : Prop :=
  -- !benchmark @start postcond
  (result.isNone ↔ a.2 < b.1 ∨ b.2 < a.1) ∧
  ∀ p ∈ result,
    a.1 ≤ p.1 ∧ b.1 ≤ p.1 ∧ (p.1 = a.1 ∨ p.1 = b.1) ∧
    p.2 ≤ a.2 ∧ p.2 ≤ b.2 ∧ (p.2 = a.2 ∨ p.2 = b.2)
  -- !benchmark @end postcond

-- !benchmark @start proof_aux

-- !benchmark @end proof_aux

theorem overlap_spec_satisfied (a : Int × Int) (b : Int × Int) (h_precond : overlap_precond (a) (b)) :
    overlap_postcond (a) (b) (overlap (a) (b) h_precond) h_precond := by
  -- !benchmark @start proof
  unfold overlap overlap_postcond
  grind
  -- !benchmark @end proof
