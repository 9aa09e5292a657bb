"""Whether two unit strings mean the same, and how to convert between them. Pint loads only if they differ."""

import functools
import math
import re
from typing import Any, NamedTuple

# Astronomers' units that Pint lacks, with the values that Astropy gives them.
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
_CELSIUS_OR_FAHRENHEIT = re.compile(
    r"(°|º|deg(ree)?s?)[ _]?[CF]|(deg(ree)?s?[ _]?)?(celsius|fahrenheit)|℃|℉", re.IGNORECASE
)
# The number in "10^10 Msun" or "1e10 Msun".
_LEADING_FACTOR = re.compile(
    r"\s*(?:10\s*(?:\^|\*\*)\s*(?P<exponent>-?\d{1,3})|(?P<number>\d+\.?\d*(?:[eE][-+]?\d{1,3})?))"
    r"[\s*]+(?=[^\W\d])"
)
_BARE_POWER = re.compile(r"(?<=[A-Za-z])(-?\d)(?![\w.])")  # The exponent in "km s-1".
_POWER_OF_NUMBER = re.compile(r"\d[\s)]*(\^|\*\*|[⁰¹²³⁴-⁹])")  # Pint would evaluate 9**9**9.
_ASTRONOMICAL = re.compile("pc|sun|sol")  # Beside these, h is the Hubble parameter and no hour.
_DIMENSIONLESS = {"", "1", "dimensionless"}
_MAX_LENGTH = 200  # Characters. No real unit is longer, and it bounds the parser's work.
_PROBE = 64.0  # Large enough that an offset costs the factor no digits, and a power of two to divide exactly.


class Conversion(NamedTuple):
    """``new = factor * old + offset``."""

    factor: float = 1.0
    offset: float = 0.0


NO_CONVERSION = Conversion()


class _ScaledUnit(NamedTuple):
    """A unit of Pint's, times a number."""

    scale: float
    unit: Any


def is_offset_unit(unit: str) -> bool:
    """Whether the unit's zero is arbitrary, as for degrees Celsius, so that it has no logarithm."""
    return _CELSIUS_OR_FAHRENHEIT.fullmatch(unit.strip()) is not None


@functools.lru_cache(maxsize=1024)
def conversion(old: str, new: str) -> Conversion | None:
    """How numbers in `old` become numbers in `new`; None if they do not, or either unit is unknown.

    >>> conversion("kg / s", "kg s-1"), conversion("km", "m").factor, conversion("Hz", "rad/s")
    (Conversion(factor=1.0, offset=0.0), 1000.0, None)
    """
    if old.strip() == new.strip() or {old.strip(), new.strip()} <= _DIMENSIONLESS:
        return NO_CONVERSION
    if not old.strip() or not new.strip():  # An undeclared unit is unknown, not dimensionless.
        return None
    try:
        return _convert(_parse(old), _parse(new))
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


def _parse(text: str) -> _ScaledUnit:
    scale = 1.0
    if leading := _LEADING_FACTOR.match(text):
        scale = float(leading["number"] or f"1e{leading['exponent']}")
        text = text[leading.end() :]
    text = _BARE_POWER.sub(r"^\1", text)
    if len(text) > _MAX_LENGTH or _POWER_OF_NUMBER.search(text):
        raise ValueError(text)
    if _ASTRONOMICAL.search(text):
        text = re.sub(r"\bh\b", "little_h", text)
    return _ScaledUnit(scale, _registry().parse_units(text))


def _convert(old: _ScaledUnit, new: _ScaledUnit) -> Conversion | None:
    registry = _registry()
    # Pint takes a radian or a count for 1, and would equate Hz with rad/s. Root units keep them apart.
    (_, old_root), (_, new_root) = registry.get_root_units(old.unit), registry.get_root_units(new.unit)
    if old_root != new_root:
        return None

    def converted(value: float) -> float:
        return float(registry.convert(old.scale * value, old.unit, new.unit)) / new.scale

    offset = converted(0.0)
    factor = (converted(_PROBE) - offset) / _PROBE
    is_affine = math.isclose(converted(1.0), factor + offset, rel_tol=1e-9)  # Decibels, say, are not.
    if not is_affine or not 0 < factor < math.inf:
        return None
    # Fifteen digits shed Pint's rounding, so that two spellings of one unit have a factor of exactly 1.
    return Conversion(float(f"{factor:.15g}"), float(f"{offset:.15g}"))
