"""Made-up recordings, and the ways in which spreadsheets save a table."""

import csv
import io
import re

import numpy as np

from roomscribe.frames import Skeletons

# Upright and facing +z, in the order of JOINTS.
STANDING = np.array(
    [
        (0, 1.65, 0), (0, 1.45, 0),
        (0.18, 1.42, 0), (0.2, 1.13, 0), (0.2, 0.88, 0.05),
        (-0.18, 1.42, 0), (-0.2, 1.13, 0), (-0.2, 0.88, 0.05),
        (0.1, 0.92, 0), (0.1, 0.5, 0.02), (0.1, 0.08, 0),
        (-0.1, 0.92, 0), (-0.1, 0.5, 0.02), (-0.1, 0.08, 0),
    ]
)  # fmt: skip


def fidgeting(frames=40):
    noise = np.random.default_rng(0).normal(0, 0.01, (frames, *STANDING.shape))
    return Skeletons(np.arange(frames) / 30, (STANDING + noise).astype(np.float32))


def _resave(text, change=lambda cell: cell, **dialect):
    out = io.StringIO()
    rows = ([change(cell) for cell in row] for row in csv.reader(io.StringIO(text)))
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def _decimal_comma(cell):
    return cell.replace(".", ",") if re.fullmatch(r"[-+\d.e]+", cell) else cell


SPREADSHEETS = {
    "semicolons": lambda text: _resave(text, delimiter=";"),
    "decimal commas": lambda text: _resave(text, _decimal_comma, delimiter=";"),
    "quoted decimal commas": lambda text: _resave(text, _decimal_comma),
    "tabs": lambda text: _resave(text, _decimal_comma, delimiter="\t"),
    "all quoted": lambda text: _resave(text, quoting=csv.QUOTE_ALL),
    "old line ends": lambda text: _resave(text, lineterminator="\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "capitals": lambda text: re.sub(".+", lambda line: line[0].title().replace("_", " "), text, count=1),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n,,,\n"),
    "title": lambda text: 'Motion, room 12\n"Mrs B., 2 January"\n\n' + text,
    "sep line": lambda text: "sep=;\n" + _resave(text, _decimal_comma, delimiter=";"),
    "trailing separators": lambda text: text.replace("\n", ",,\n"),
    "empty first column": lambda text: re.sub("(?m)^(?=.)", ",", text),
    "trimmed rows": lambda text: re.sub(",+\n", "\n", text),
    "code fence": lambda text: f"```csv\n{text}```\n",
    "no last line break": lambda text: text.rstrip("\n"),
    "rows of separators": lambda text: text + "," * text.partition("\n")[0].count(",") + "\n",
}
