"""The raw figures of each part, as they are kept in JSON."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from bench.lab import Figures
from bench.options import Options

Round = dict[str, Figures]


@dataclass
class PartResult:
    machine: str
    options: Options
    rounds: list[Round] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


Results = dict[str, PartResult]


def read(path: Path) -> Results:
    parts = json.loads(path.read_text()) if path.exists() else {}
    return {
        name: PartResult(**part | {"options": Options(**part["options"])}) for name, part in parts.items()
    }


def write(path: Path, results: Results) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({name: asdict(part) for name, part in results.items()}, indent=1) + "\n")
