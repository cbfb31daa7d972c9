"""Implementations in other languages, behind a child process."""
