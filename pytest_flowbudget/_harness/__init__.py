"""What every kind of adapter needs: a supervisor, calls into it, and a check's context."""
