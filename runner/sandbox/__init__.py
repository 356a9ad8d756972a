"""Running a program so that it sees only what it is given, and leaves nothing behind."""
