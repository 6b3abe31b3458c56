"""Lean 4: tasks in VERINA's layout, compiled in a sandbox and checked by a separate auditor."""
