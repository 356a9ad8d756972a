"""Reading an answer by rules, where there is no model to read it.

The word lists here are frozen. More words would not make rules understand a text.
"""
