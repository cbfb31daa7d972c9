"""Reading and judging journals that were written anywhere."""
