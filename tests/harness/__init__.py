"""What the system tests, the board tests and the benchmark share."""
