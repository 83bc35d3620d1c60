"""A measured figure, beside its peer and its target."""

from __future__ import annotations

from dataclasses import dataclass

HEADER = ("Measure", "Figure", "Peer", "Ratio", "Target", "Met")


@dataclass(frozen=True)
class Row:
    measure: str
    figure: float
    unit: str
    peer: tuple[str, float] | None = None  # its name, and its figure in the same unit and run
    at_most: float | None = None
    at_least: float | None = None

    @property
    def met(self) -> bool:
        """True without a target."""
        return (self.at_most is None or self.figure <= self.at_most) and (
            self.at_least is None or self.figure >= self.at_least
        )

    def cells(self) -> list[str]:
        """The ratio is our figure over the peer's."""
        bounds = {"≥": self.at_least, "≤": self.at_most}
        target = ", ".join(f"{sign} {self._shown(x)}" for sign, x in bounds.items() if x is not None)
        peer = f"{self.peer[0]}: {self._shown(self.peer[1])}" if self.peer else ""
        ratio = f"{self.figure / self.peer[1]:.2f}" if self.peer else ""
        return [
            self.measure,
            self._shown(self.figure),
            peer,
            ratio,
            target,
            target and ("yes" if self.met else "**no**"),
        ]

    def _shown(self, value: float) -> str:
        return f"{float(f'{value:.3g}'):,g} {self.unit}".strip()
