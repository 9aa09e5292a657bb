"""Whether two unit strings mean the same, and how to convert between them. Pint loads only if they differ."""

import functools
import itertools
import math
import re
from typing import Any, NamedTuple

from posterior_skills.composition.adapt.unit_spelling import DEFINITIONS, WORD, UnitSpelling, spellings

_CELSIUS_OR_FAHRENHEIT = re.compile(
    r"(m|milli)?[ _-]?((°|º|deg(ree)?s?)[ _]?[CF]|(deg(ree)?s?[ _]?)?(celsius|fahrenheit)|℃|℉)", re.IGNORECASE
)
# Units of one dimension that measure different things, so that no factor turns one into the other.
_QUANTITY_OF_UNIT = {
    "gray": "absorbed dose",
    "rads": "absorbed dose",
    "sievert": "equivalent dose",
    "rem": "equivalent dose",
    "watt": "real power",
    "volt_ampere": "apparent power",
}
_DIMENSIONLESS = {"", "1", "dimensionless"}
_PROBE = 64.0  # Large enough that an offset costs the factor no digits, and a power of two to divide exactly.


class Conversion(NamedTuple):
    """``new = factor * old + offset``."""

    factor: float = 1.0
    offset: float = 0.0


NO_CONVERSION = Conversion()


class _ScaledUnit(NamedTuple):
    """A unit of Pint's, times a number, and the names of the units in it, without their prefixes."""

    scale: float
    unit: Any
    parts: frozenset[str]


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
    for old_spelling, new_spelling in itertools.product(spellings(old), spellings(new)):
        try:
            if found := _convert(_parse(old_spelling), _parse(new_spelling)):
                return found
        except ImportError:
            raise
        except Exception:  # Pint's parser raises many kinds of error on what is no unit.
            continue
    return None


@functools.cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry()
    for definition in DEFINITIONS:
        registry.define(definition)
    return registry


def _parse(spelling: UnitSpelling) -> _ScaledUnit:
    registry = _registry()
    readings = (registry.parse_unit_name(word) for word in WORD.findall(spelling.text))
    parts = frozenset(name for reading in readings for _, name, _ in reading[:1])
    return _ScaledUnit(spelling.scale, registry.parse_units(spelling.text), parts)


def _measure_different_things(old: _ScaledUnit, new: _ScaledUnit) -> bool:
    """Whether units of one dimension still differ in kind, as Gy and Sv do, or g/kg and mol/mol."""
    for kinds_of in (_quantities, _cancelled_dimensions):
        if kinds_of(old) and kinds_of(new) and kinds_of(old) != kinds_of(new):
            return True
    # A surface brightness is the logarithm of a flux per area, so another area adds to it.
    is_surface_brightness = "magnitude" in old.parts and "radian ** 2" in str(
        _registry().get_root_units(old.unit)[1]
    )
    return is_surface_brightness and old.parts != new.parts


def _quantities(unit: _ScaledUnit) -> set[str]:
    return {_QUANTITY_OF_UNIT[name] for name in unit.parts if name in _QUANTITY_OF_UNIT}


def _cancelled_dimensions(unit: _ScaledUnit) -> set[str]:
    """What a ratio is a ratio of: mass for g/kg, and length for mL/L."""
    of_parts = (_registry().get_dimensionality(name) for name in unit.parts)
    written = {name for dimensions in of_parts if len(dimensions) == 1 for name in dimensions}
    return (written & {"[mass]", "[substance]", "[length]"}) - set(unit.unit.dimensionality)


def _convert(old: _ScaledUnit, new: _ScaledUnit) -> Conversion | None:
    registry = _registry()
    # Pint takes a radian or a count for 1, and would equate Hz with rad/s. Root units keep them apart.
    (_, old_root), (_, new_root) = registry.get_root_units(old.unit), registry.get_root_units(new.unit)
    if old_root != new_root or _measure_different_things(old, new):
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
