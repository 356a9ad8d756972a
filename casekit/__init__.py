"""What an eval case is, and whether it is sound."""
