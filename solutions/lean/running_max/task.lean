-- !benchmark @start import type=solution

-- !benchmark @end import

-- !benchmark @start solution_aux

-- !benchmark @end solution_aux

-- !benchmark @start precond_aux

-- !benchmark @end precond_aux

@[reducible, simp]
def runningMax_precond (xs : List Int) : Prop :=
  -- !benchmark @start precond
  True
  -- !benchmark @end precond

-- !benchmark @start code_aux
def records : List Int → List Int
  | [] => []
  | x :: rest => x :: (records rest).map (max x)
-- !benchmark @end code_aux

def runningMax (xs : List Int) (h_precond : runningMax_precond (xs)) : List Int :=
  -- !benchmark @start code
  records xs
  -- !benchmark @end code

-- !benchmark @start postcond_aux
abbrev IsGreatestOf (m : Int) (values : List Int) : Prop :=
  m ∈ values ∧ ∀ v ∈ values, v ≤ m
-- !benchmark @end postcond_aux

@[reducible, simp]
def runningMax_postcond (xs : List Int) (result : List Int) (h_precond : runningMax_precond (xs)) : Prop :=
  -- !benchmark @start postcond
  result.length = xs.length ∧
  ∀ i, i < xs.length → IsGreatestOf result[i]! (xs.take (i + 1))
  -- !benchmark @end postcond

-- !benchmark @start proof_aux
theorem records_length (xs : List Int) : (records xs).length = xs.length := by
  induction xs <;> simp_all [records]

theorem records_greatest (xs : List Int) :
    ∀ i, i < xs.length → IsGreatestOf (records xs)[i]! (xs.take (i + 1)) := by
  induction xs with
  | nil => simp
  | cons x rest ih =>
    intro i h_i
    cases i with
    | zero => simp [records, IsGreatestOf]
    | succ j =>
      have h_j : j < rest.length := by simpa using h_i
      have h_step : (records (x :: rest))[j + 1]! = max x (records rest)[j]! := by
        simp [records, records_length, h_j]
      have ⟨h_mem, h_bound⟩ := ih j h_j
      rw [h_step, List.take_succ_cons]
      generalize (records rest)[j]! = m at *
      generalize rest.take (j + 1) = seen at *
      grind
-- !benchmark @end proof_aux

theorem runningMax_spec_satisfied (xs : List Int) (h_precond : runningMax_precond (xs)) :
    runningMax_postcond (xs) (runningMax (xs) h_precond) h_precond := by
  -- !benchmark @start proof
  exact ⟨records_length xs, records_greatest xs⟩
  -- !benchmark @end proof
