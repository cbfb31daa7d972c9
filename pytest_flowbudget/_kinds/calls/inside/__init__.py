"""What runs in the subject's own process."""
