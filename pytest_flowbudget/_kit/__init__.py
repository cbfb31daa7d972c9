"""What every kind of check shares: adapters, the sandbox, results."""
