/-! Names that VERINA's tasks and tests use, and Lean 4.33 lacks. -/

@[simp] abbrev Array.mkArray (size : Nat) (value : α) : Array α := .replicate size value

def Float.nan : Float := 0 / 0

def Float.inf : Float := 1 / 0
