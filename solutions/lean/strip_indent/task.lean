-- !benchmark @start import type=solution

-- !benchmark @end import

-- !benchmark @start solution_aux

-- !benchmark @end solution_aux

-- !benchmark @start precond_aux

-- !benchmark @end precond_aux

@[reducible, simp]
def stripIndent_precond (line : String) : Prop :=
  -- !benchmark @start precond
  True
  -- !benchmark @end precond

-- !benchmark @start code_aux
def dropSpaces : List Char → List Char
  | [] => []
  | c :: rest => if c = ' ' then dropSpaces rest else c :: rest
-- !benchmark @end code_aux

def stripIndent (line : String) (h_precond : stripIndent_precond (line)) : String :=
  -- !benchmark @start code
  String.ofList (dropSpaces line.toList)
  -- !benchmark @end code

-- !benchmark @start postcond_aux

-- !benchmark @end postcond_aux

@[reducible, simp]
def stripIndent_postcond (line : String) (result : String) (h_precond : stripIndent_precond (line)) : Prop :=
  -- !benchmark @start postcond
  result.toList.head? ≠ some ' ' ∧
  ∃ width, width ≤ line.toList.length ∧ List.replicate width ' ' ++ result.toList = line.toList
  -- !benchmark @end postcond

-- !benchmark @start proof_aux
theorem dropSpaces_head (chars : List Char) : (dropSpaces chars).head? ≠ some ' ' := by
  fun_induction dropSpaces chars <;> simp_all

theorem dropSpaces_restore (chars : List Char) :
    ∃ width, width ≤ chars.length ∧ List.replicate width ' ' ++ dropSpaces chars = chars := by
  fun_induction dropSpaces chars with
  | case1 => exact ⟨0, by simp⟩
  | case2 rest ih =>
    obtain ⟨width, h_width, h_rest⟩ := ih
    exact ⟨width + 1, by simpa using h_width, by simp [List.replicate_succ, h_rest]⟩
  | case3 => exact ⟨0, by simp⟩
-- !benchmark @end proof_aux

theorem stripIndent_spec_satisfied (line : String) (h_precond : stripIndent_precond (line)) :
    stripIndent_postcond (line) (stripIndent (line) h_precond) h_precond := by
  -- !benchmark @start proof
  simp only [stripIndent_postcond, stripIndent, String.toList_ofList]
  exact ⟨dropSpaces_head _, dropSpaces_restore _⟩
  -- !benchmark @end proof
