"""Reading the quantities in an answer, and what each is said of."""
