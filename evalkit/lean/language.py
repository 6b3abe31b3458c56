"""Pose and grade Lean tasks."""
