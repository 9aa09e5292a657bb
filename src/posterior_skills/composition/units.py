"""Whether two unit strings mean the same, and how to convert between them. Pint loads only if they differ."""

import functools
import math
import re
from typing import Any, NamedTuple

_DEFINITIONS = (
    "solar_mass = 1.988409870698051e30 kg = Msun = M_sun = Msol = M_sol = solMass",
    "solar_luminosity = 3.828e26 W = Lsun = L_sun = Lsol = solLum",
    "solar_radius = 6.957e8 m = Rsun = R_sun = Rsol = solRad",
    "earth_mass = 5.972167867791379e24 kg = Mearth = M_earth = earthMass",
    "earth_radius = 6.3781e6 m = Rearth = R_earth = earthRad",
    "jupiter_mass = 1.8981245973360505e27 kg = Mjup = M_jup = jupiterMass",
    "jupiter_radius = 7.1492e7 m = Rjup = R_jup = jupiterRad",
    "jansky = 1e-26 W / m**2 / Hz = Jy",
    "little_h = [little_h]",
    "@alias astronomical_unit = AU",
    "@alias angstrom = Angstrom = AA",
)
_OFFSET = re.compile(r"(°|º|deg(ree)?s?)[ _]?[CF]|(deg(ree)?s?[ _]?)?(celsius|fahrenheit)|℃|℉", re.IGNORECASE)
_LEADING_FACTOR = re.compile(
    r"\s*(?:10\s*(?:\^|\*\*)\s*(-?\d{1,3})|(\d+\.?\d*(?:[eE][-+]?\d{1,3})?))[\s*]+(?=[^\W\d])"
)
_BARE_POWER = re.compile(r"(?<=[A-Za-z])(-?\d)(?![\w.])")
_POWER_OF_NUMBER = re.compile(r"\d[\s)]*(\^|\*\*|[⁰¹²³⁴-⁹])")


class Conversion(NamedTuple):
    """``new = factor * old + offset``."""

    factor: float = 1.0
    offset: float = 0.0


def is_offset_unit(unit: str) -> bool:
    """Whether zero of this unit is not nothing, so that it has no logarithm."""
    return _OFFSET.fullmatch(unit.strip()) is not None


@functools.lru_cache(maxsize=1024)
def conversion(old: str, new: str) -> Conversion | None:
    """How numbers in `old` become numbers in `new`; None if they do not, or either unit is unknown.

    >>> conversion("kg / s", "kg s-1"), conversion("km", "m").factor, conversion("Hz", "rad/s")
    (Conversion(factor=1.0, offset=0.0), 1000.0, None)
    """
    if old.strip() == new.strip() or {old.strip(), new.strip()} <= {"", "1", "dimensionless"}:
        return Conversion()
    if not old.strip() or not new.strip():  # An undeclared unit is unknown, not dimensionless.
        return None
    try:
        return _convert(*_parse(old), *_parse(new))
    except ImportError:
        raise
    except Exception:  # Pint's parser raises many kinds of error on what is no unit.
        return None


@functools.cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry()
    for definition in _DEFINITIONS:
        registry.define(definition)
    return registry


def _parse(text: str) -> tuple[float, Any]:
    scale = 1.0
    if leading := _LEADING_FACTOR.match(text):
        scale, text = float(leading[2] or f"1e{leading[1]}"), text[leading.end() :]
    text = _BARE_POWER.sub(r"^\1", text)
    if len(text) > 200 or _POWER_OF_NUMBER.search(text):  # Pint would evaluate 9**9**9.
        raise ValueError(text)
    if re.search("pc|sun|sol", text):  # Beside these, h is the Hubble parameter and no hour.
        text = re.sub(r"\bh\b", "little_h", text)
    return scale, _registry().parse_units(text)


def _convert(old_scale: float, old: Any, new_scale: float, new: Any) -> Conversion | None:
    registry = _registry()
    # Pint takes a radian or a count for 1, and would equate Hz with rad/s. Root units keep them apart.
    if registry.get_root_units(old)[1] != registry.get_root_units(new)[1]:
        return None
    offset, one, many = (
        float(registry.convert(old_scale * x, old, new)) / new_scale for x in (0.0, 1.0, 64.0)
    )
    factor = (many - offset) / 64
    if not (0 < factor < math.inf and math.isclose(one, factor + offset, rel_tol=1e-9)):  # Decibels, say.
        return None
    return Conversion(float(f"{factor:.15g}"), float(f"{offset:.15g}"))
