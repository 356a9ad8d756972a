"""Reading a suite: its cases, conditions and variables."""
