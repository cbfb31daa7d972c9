"""Reading the tables of a Markdown guide."""

import re

_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*?)[\s#]*")
_RULE = re.compile(r"\|?\s*:?-+:?\s*(\|\s*:?-+:?\s*)*\|?")
_NAME = re.compile(r"`\s*\.?([^\W\d][\w$]*)[^`]*`")
_ONLY_TYPES = ("type", "type alias", "interface")


def names_under(guide: str, heading: str) -> dict[str, bool]:
    """The back-ticked names in the first column of the tables under `## heading`.

    Subsections count too. Each comes with whether a Kind column says that it is only a type.
    """
    names: dict[str, bool] = {}
    header: list[str] = []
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
        elif not in_table:
            header = list(map(_plain, _cells(line)))
        elif inside:
            kind = dict(zip(header, _cells(line), strict=False)).get("kind", "")
            for name in _NAME.findall(_cells(line)[0]):  # A type and a value may share a name.
                names[name] = names.get(name, True) and _plain(kind) in _ONLY_TYPES
    return names


def _cells(row: str) -> list[str]:
    return re.split(r"(?<!\\)\|", row.strip().removeprefix("|"))


def _plain(cell: str) -> str:
    return cell.strip(" \t`*_").lower()
