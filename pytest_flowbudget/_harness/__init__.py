"""What every kind of adapter needs: the sandbox, calls into it, and a check's context."""
