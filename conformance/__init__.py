"""The requirements, and the checks that hold an implementation to them."""
