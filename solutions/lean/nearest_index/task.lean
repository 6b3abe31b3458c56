-- !benchmark @start import type=solution

-- !benchmark @end import

-- !benchmark @start solution_aux
def distance (x y : Int) : Nat := (x - y).natAbs
-- !benchmark @end solution_aux

-- !benchmark @start precond_aux

-- !benchmark @end precond_aux

@[reducible, simp]
def nearestIndex_precond (a : Array Int) (target : Int) : Prop :=
  -- !benchmark @start precond
  0 < a.size
  -- !benchmark @end precond

-- !benchmark @start code_aux
def nearestUpTo (a : Array Int) (target : Int) : Nat → Nat
  | 0 => 0
  | last + 1 =>
    let best := nearestUpTo a target last
    if distance a[last + 1]! target < distance a[best]! target then last + 1 else best
-- !benchmark @end code_aux

def nearestIndex (a : Array Int) (target : Int) (h_precond : nearestIndex_precond (a) (target)) : Nat :=
  -- !benchmark @start code
  nearestUpTo a target (a.size - 1)
  -- !benchmark @end code

-- !benchmark @start postcond_aux

-- !benchmark @end postcond_aux

@[reducible, simp]
def nearestIndex_postcond (a : Array Int) (target : Int) (result : Nat) (h_precond : nearestIndex_precond (a) (target)) : Prop :=
  -- !benchmark @start postcond
  result < a.size ∧
  (∀ i, i < a.size → distance a[result]! target ≤ distance a[i]! target) ∧
  (∀ i, i < result → distance a[result]! target < distance a[i]! target)
  -- !benchmark @end postcond

-- !benchmark @start proof_aux
theorem nearestUpTo_nearest (a : Array Int) (target : Int) (last : Nat) :
    nearestUpTo a target last ≤ last ∧
    (∀ i, i ≤ last → distance a[nearestUpTo a target last]! target ≤ distance a[i]! target) ∧
    (∀ i, i < nearestUpTo a target last →
      distance a[nearestUpTo a target last]! target < distance a[i]! target) := by
  induction last with
  | zero => simp [nearestUpTo]
  | succ last ih =>
    obtain ⟨h_le, h_nearest, h_first⟩ := ih
    simp only [nearestUpTo]
    split
    all_goals refine ⟨by omega, fun i h_i => ?_, fun i h_i => ?_⟩
    · rcases Nat.le_or_eq_of_le_succ h_i with h | rfl
      · have := h_nearest i h
        omega
      · exact Nat.le_refl _
    · have := h_nearest i (by omega)
      omega
    · rcases Nat.le_or_eq_of_le_succ h_i with h | rfl
      · exact h_nearest i h
      · exact Nat.le_of_not_lt ‹_›
    · exact h_first i h_i
-- !benchmark @end proof_aux

theorem nearestIndex_spec_satisfied (a : Array Int) (target : Int) (h_precond : nearestIndex_precond (a) (target)) :
    nearestIndex_postcond (a) (target) (nearestIndex (a) (target) h_precond) h_precond := by
  -- !benchmark @start proof
  have h_size : 0 < a.size := h_precond
  have ⟨h_le, h_nearest, h_first⟩ := nearestUpTo_nearest a target (a.size - 1)
  unfold nearestIndex
  exact ⟨by omega, fun i h_i => h_nearest i (by omega), h_first⟩
  -- !benchmark @end proof
