"""The fault: the day's total is kept only in memory. Breaks window.durable."""

import os

import adapter

unsupported = adapter.unsupported
run_flow = adapter.run_flow


def lifetime(world):
    return adapter.running_daemon(world, journal=os.devnull)
