"""From settings to a checked plan, before anything is spent."""
