"""More subjects, written from the contracts without sight of the kit's checks.

They measure how many faults the kit catches at first sight, and follow the parent package's
conventions for `breaks`, `also`, `shows_in_journal` and `legal`.
"""
