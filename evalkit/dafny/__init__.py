"""Dafny: how a task is posed and a reply is graded. `language` is the way in."""
