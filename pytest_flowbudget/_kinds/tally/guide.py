"""Reading the tables of a Markdown guide."""

import re

_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*?)[\s#]*")
_RULE = re.compile(r"\|?\s*:?-+:?\s*(\|\s*:?-+:?\s*)*\|?")
_NAME = re.compile(r"`\s*\.?([^\W\d][\w$]*)[^`]*`")


def names_under(guide: str, heading: str) -> set[str]:
    """The back-ticked names in the first column of the tables under `## heading`.

    Subsections count too.
    """
    names: set[str] = set()
    inside = in_table = fenced = False
    for line in guide.split("\n"):
        if line.lstrip().startswith(("```", "~~~")):
            fenced = not fenced
        elif fenced:
            continue
        elif title := _HEADING.fullmatch(line):
            in_table = False
            if len(title[1]) <= 2:
                inside = (title[1], title[2]) == ("##", heading)
        elif "|" not in line:
            in_table = False
        elif _RULE.fullmatch(line.strip()):
            in_table = True
        elif inside and in_table:
            first_cell = re.split(r"(?<!\\)\|", line.strip().removeprefix("|"))[0]
            names.update(_NAME.findall(first_cell))
    return names
