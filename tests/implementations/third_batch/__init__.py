"""A third batch of subjects, written from the contracts alone, without sight of the checks."""
