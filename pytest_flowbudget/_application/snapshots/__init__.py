"""The fixture `journal_snapshot`: what it stores, how it compares, and what it says."""
