"""Answers made from a case: the right one, an invented one, and nearly right ones."""
