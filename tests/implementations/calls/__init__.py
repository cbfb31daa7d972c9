"""Subjects for the call contract, written from its text alone: clients, gateways and agents.

Any call that goes uncounted passes the limit in the end, so `also` names `call.stops` or
`call.adds_up` only where the subject's ordinary calls show the fault.
"""
