"""Training sets in neurosynchro's format: every *.txt of a folder, at 1 Hz and 1 cm⁻³."""

import io
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from stokestui.base.errors import InputError
from stokestui.base.files import PathLike, Paths, read_toml, write_text, write_toml
from stokestui.base.finding import find_tables
from stokestui.base.validation import Model
from stokestui.settings.kinds import Range
from stokestui.settings.synchrotron import COEFFICIENTS, ORIGIN, Convention
from stokestui.synchrotron.rows import read_rows

RHO_Q = COEFFICIENTS.index("rho_Q")
BRIGHTEST = 1e-26  # j_I at 1 Hz and 1 cm⁻³ stays below 1e-29
_SCALED_OUT = ("nu", "B", "n_e")


class Origin(Model):
    """table.toml: what is known of a table that its format has no place for."""

    distribution: str | None = None
    ranges: dict[str, Range] | None = None
    rho_q: Convention = "rimphony"  # whose sign the files have

    @property
    def rho_q_factor(self) -> int:
        """From the files' sign to ours."""
        return -1 if self.rho_q == "rimphony" else 1


def read_origin(folder: Path, rho_q: str | None) -> Origin:
    origin = read_toml(folder / ORIGIN, Origin) if (folder / ORIGIN).is_file() else Origin()
    return Origin.parse(origin.part(Origin) | {"rho_q": rho_q or origin.rho_q})


@dataclass(frozen=True)
class Table:
    parameters: dict[str, np.ndarray]  # s, theta and the distribution's
    scales: dict[str, str]  # "lin" or "log"
    coefficients: np.ndarray  # (row, 8), with Symphony's sign of ρ_Q, and NaN for absent columns
    meta: dict[str, np.ndarray] = field(default_factory=dict)
    origin: Origin = field(default_factory=Origin)
    notes: tuple[str, ...] = ()  # on what was skipped

    def __len__(self) -> int:
        return len(self.coefficients)

    def __repr__(self) -> str:
        return f"<Table: {len(self):,} rows over {', '.join(self.parameters)}>"

    def text(self) -> str:
        """The table as a file holds it, with rimphony's sign of ρ_Q."""
        signed = self.coefficients * np.where(np.arange(8) == RHO_Q, -1, 1)
        columns = {f"{name}({self.scales[name]})": v for name, v in self.parameters.items()}
        columns |= {f"{name}(meta)": values for name, values in self.meta.items()}
        columns |= {f"{name}(res)": v for name, v in zip(COEFFICIENTS, signed.T, strict=True)}
        text, rows = io.StringIO(), np.transpose(list(columns.values()))
        np.savetxt(text, rows, "%.9e", "\t", header="\t".join(columns), comments="")
        return text.getvalue()

    def write(self, folder: PathLike) -> None:
        """Write table.txt and table.toml."""
        (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
        write_text(folder / "table.txt", self.text())
        write_toml(folder / ORIGIN, self.origin.model_copy(update={"rho_q": "rimphony"}))


def read_table(path: Paths, rho_q: str | None = None, *, ray: bool = False) -> Table:
    """A folder of tables, a file or a glob. `rho_q` says whose sign it has; rimphony's by default.

    A `ray` may have θ up to π.
    """
    files, notes = find_tables(path), list[str]()
    origin = read_origin(files[0].parent, rho_q)
    parts = [part for file in files if (part := read_rows(file, notes))]
    if not parts:
        raise InputError(f"{files[0]}: holds no rows")
    first = parts[0]
    for part in parts:
        if differing := set(first.essentials()) ^ set(part.essentials()):
            names = ", ".join(sorted(differing))
            raise InputError(f"{part.path}: and {first.path.name} differ in the columns {names}")

    def column(name: str) -> np.ndarray:
        return np.concatenate([part.column(name) for part in parts])

    scales = {name: kind for name, kind in first.kinds.items() if kind in ("lin", "log")}
    scales = dict(sorted(scales.items(), key=lambda item: (item[0] != "s", item[0] != "theta")))
    coefficients = np.stack([column(name) for name in COEFFICIENTS], axis=1)
    coefficients[:, RHO_Q] *= origin.rho_q_factor
    meta = {name: column(name) for name, kind in first.kinds.items() if kind == "meta"}
    parameters = {name: column(name) for name in scales}
    table = Table(parameters, scales, coefficients, meta, origin, tuple(notes))
    _check_assumptions(table, first.path, np.pi if ray else np.pi / 2)
    return table


def _check_assumptions(table: Table, path: Path, widest: float) -> None:
    def refuse(reason: str) -> InputError:
        return InputError(f"{path.parent if path.parent.name else path}: {reason}")

    for name, meaning in {"s": "harmonic number", "theta": "angle to the field"}.items():
        if name not in table.parameters:
            raise refuse(f"has no column {name}(lin) or {name}(log), for the {meaning}")
    if scaled := [name for name in table.parameters if name in _SCALED_OUT]:
        raise refuse(f"has {scaled[0]} as a parameter, but a table is for 1 Hz and 1 cm⁻³")
    if np.isnan(table.coefficients).all():
        raise refuse(f"has no values of any of {', '.join(COEFFICIENTS)}")
    theta = table.parameters["theta"]
    if np.any(theta > np.pi + 1e-3):
        raise refuse(f"theta reaches {np.nanmax(theta):g}, so it is in degrees; it must be radians")
    if np.any((theta < 0) | (theta > widest + 1e-3)):
        raise refuse("theta must lie from 0 to π/2; the rest follows by symmetry")
    for name, values in table.parameters.items():
        if (name == "s" or table.scales[name] == "log") and np.any(values <= 0):
            raise refuse(f"{name} must be positive, and reaches {np.nanmin(values):g}")
    if np.mean(table.coefficients[:, 0] > BRIGHTEST) > 0.5:
        raise refuse(f"j_I exceeds {BRIGHTEST:g}, so it is not in cgs units for 1 Hz and 1 cm⁻³")
