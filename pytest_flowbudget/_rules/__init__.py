"""The events of a run, and the rules that judge them. Nothing here does I/O."""
