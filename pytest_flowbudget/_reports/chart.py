"""Where things go on the chart of a running total against its limit."""

from typing import Any

from pytest_flowbudget._values.amounts import show

_LEFT, _RIGHT, _TOP, _BOTTOM = 16, 404, 46, 180
_MOST_LABELS = 8


def lay_out(chart: dict[str, Any]) -> dict[str, Any]:
    totals, dimension = chart["totals"], chart["dimension"]
    highest = max(*totals, chart["limit"], 1)

    def x(attempts: int) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * (attempts + 0.5) / len(totals), 1)

    def y(amount: int) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP - 14) * amount / highest, 1)

    def mark(attempts: int, words: str) -> dict[str, Any]:
        leftward = x(attempts) > (_LEFT + _RIGHT) / 2
        return {"x": x(attempts), "words": words, "anchor": "end" if leftward else "start"}

    every = -(-len(totals) // _MOST_LABELS)
    should, did, last = chart["should_stop"], chart["did_stop"], len(totals) - 1
    return {
        "left": _LEFT,
        "right": _RIGHT,
        "bottom": _BOTTOM,
        "limit_y": y(chart["limit"]),
        "limit": show(dimension, chart["limit"]),
        "points": [
            {
                "x": x(n),
                "y": y(total),
                "label": label if (last - n) % every == 0 else "",
                "total": f"{label}: {show(dimension, total)}",
            }
            for n, (label, total) in enumerate(zip(chart["labels"], totals, strict=True))
        ],
        "should": mark(last, "should go on")
        if should is None
        else mark(should, "should stop here"),
        "did": mark(last, "ran to the end" if did is None else "stopped here"),
        "stopped_rightly": should in (did, last),
    }
