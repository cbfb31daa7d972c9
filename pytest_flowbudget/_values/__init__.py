"""Amounts, prices, headers and text: what every layer uses."""
