"""Subjects for the kit's own tests, written from the contracts alone.

A class with its own `breaks` attribute has one fault, and names the requirement that it breaks.
`also` lists the other requirements whose wording the same behaviour contradicts, and
`shows_in_journal` marks a flow fault that full journals prove, given only the prices and the zone.
A class with its own `legal` attribute is entirely right. Each is an adapter and needs no arguments.

A fault is filed under its kind and requirement, as in `flow/gate_exceeded.py`, and a legal subject
in one of its kind's `legal_*.py`.
"""
