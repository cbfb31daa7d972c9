"""A fourth batch of subjects, written from the contracts without sight of the checks."""
