"""Loading implementations, and running checks on them."""
