"""Writing cases from traces, by recipes."""
