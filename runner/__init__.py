"""Running agents on cases, and grading what they did."""
