"""Figures as text. A row that is None gives an empty cell."""

import math

from .records import Row

PREFIXES = {0: "", -1: "m", -2: "µ", -3: "n"}


def decimals(value: float) -> int:
    """Those that leave three significant digits."""
    return max(0, 2 - int(f"{value:.2e}".partition("e")[2]))


def number(value: float) -> str:
    return f"{value:,.{decimals(value)}f}"


def amount(value: float, unit: str) -> str:
    exponent = int(f"{value:.2e}".partition("e")[2])
    power = min(0, max(exponent // 3, min(PREFIXES)))
    return f"{number(value / 1000**power)} {PREFIXES[power]}{unit}"


def cost(row: Row | None, energy: str = "net_joules") -> str:
    return f"{amount(row['seconds'], 's')}, {amount(row[energy], 'J')}" if row else ""


def ranged(row: Row | None, key: str, places: int | None = None) -> str:
    """With the wider side of its 95% interval, rounded up."""
    if not row or key not in row:
        return ""
    value, (low, high) = row[key], row[f"{key}_interval"]
    places = decimals(value) if places is None else places
    spread = math.ceil(max(high - value, value - low) * 10**places) / 10**places
    return f"{value:,.{places}f} ± {spread:.{places}f}"


def ratio(row: Row | None, quantity: str = "net_joules") -> str:
    """Over the baseline that was measured in turn with the row."""
    return ranged(row and row.get("versus"), f"{quantity}_ratio", places=3)


def whole(row: Row | None, key: str) -> str:
    return f"{round(float(row[key])):,}" if row else ""


def percent(share: float) -> str:
    return f"{share:.2%}".replace("-", "−")


def signed(share: float) -> str:
    return f"{share:+.1%}".replace("-", "−")
