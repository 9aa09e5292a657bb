"""Units as people write them, in LaTeX or with a field's own symbols, respelt for Pint."""

import re
from typing import NamedTuple

# Units that Pint lacks. The astronomical ones have the values that Astropy gives them.
DEFINITIONS = (
    "solar_mass = 1.988409870698051e30 kg = Msun = M_sun = Msol = M_sol = solMass = MSun = M_Sun",
    "solar_luminosity = 3.828e26 W = Lsun = L_sun = Lsol = L_sol = solLum = LSun = L_Sun",
    "solar_radius = 6.957e8 m = Rsun = R_sun = Rsol = R_sol = solRad = RSun = R_Sun",
    "earth_mass = 5.972167867791379e24 kg = Mearth = M_earth = earthMass = MEarth = M_Earth",
    "earth_radius = 6.3781e6 m = Rearth = R_earth = earthRad = REarth = R_Earth",
    "jupiter_mass = 1.8981245973360505e27 kg = Mjup = M_jup = jupiterMass = MJup = M_Jup = M_J",
    "jupiter_radius = 7.1492e7 m = Rjup = R_jup = jupiterRad = RJup = R_Jup = R_J",
    "jansky = 1e-26 W / m**2 / Hz = Jy",
    "little_h = [little_h]",
    "magnitude = [magnitude] = mag",
    "microarcsecond = 1e-6 arcsecond = uas = muas",
    "ppb = 1e-9",
    # Pint has these three in the Gaussian system, whose dimensions are not those of SI.
    "si_gauss = 1e-4 tesla",
    "si_maxwell = 1e-8 weber",
    "si_oersted = 250 / pi * ampere / meter",
    "@alias astronomical_unit = AU",
    "@alias angstrom = Angstrom = AA",
    "@alias light_year = lyr",
    "@alias ohm = Ohm",
)
WORD = re.compile(r"(?<![\w.])[^\W\d]\w*")

_PREFIX = "[pnumkMG]?"
# Patterns and their replacements, applied in this order.
_RESPELLINGS = (
    (r"\$", ""),
    (r"\\(?:mathrm|textrm|text|rm)\b\s*", ""),
    (r"\\[,;! ]|~", " "),
    (r"\\(?:cdot|times)\b|[×⋅·]", " "),
    (r"−", "-"),
    (r"\^\{?\\circ\}?\s*|º", "°"),
    (r"\\mu\s*|[µμ]", "u"),
    (r"\\AA\b", "angstrom"),
    (r"\\Omega\b", "ohm"),
    (r"\\%", "%"),
    (r"[{}]", ""),
    (r"\s*_?\s*(?:\\odot|\\sun\b|[☉⊙])", "_sun"),
    (r"\s*_?\s*(?:\\oplus|\\earth\b|⊕)", "_earth"),
    (rf"\b({_PREFIX}|micro|milli|kilo)(?:G|[Gg]auss)\b", r"\1si_gauss"),
    (rf"\b({_PREFIX})(?:Mx|maxwell)\b", r"\1si_maxwell"),
    (rf"\b({_PREFIX})(?:Oe|oersted)\b", r"\1si_oersted"),
    (r"\bppmv\b", "(umol/mol)"),
    (r"\bppbv\b", "(nmol/mol)"),
    (r"\bpptv\b", "(pmol/mol)"),
    (r"\bppm[wm]\b", "(mg/kg)"),
    (r"\bppb[wm]\b", "(ug/kg)"),
    (r"\bRPM\b", "rpm"),
)
# Symbols with a second meaning, which is tried if Pint's own does not fit the other unit.
_SECOND_MEANINGS = {
    "kt": "kilotonne",  # Pint's is the knot.
    "rpm": "(1/minute)",  # Turns counted as cycles, for hertz; Pint's counts radians.
    "rps": "(1/second)",
    "mb": "millibar",  # Pint's is the millibarn.
    "Nm": "(newton*meter)",  # Pint's is a count of yarn.
}
# The number in "10^10 Msun" or "1e10 Msun".
_LEADING_FACTOR = re.compile(
    r"\s*(?:10\s*(?:\^|\*\*)\s*(?P<exponent>-?\d{1,3})|(?P<number>\d+\.?\d*(?:[eE][-+]?\d{1,3})?))"
    r"[\s*]+(?=[^\W\d]|\()"
)
_BARE_POWER = re.compile(r"(?<=[A-Za-z])(-?\d)(?![\w.])")  # The exponent in "km s-1".
_MILLIDEGREE = re.compile(r"(?:m|milli)[ _-]?(?=(?:°|deg(?:ree)?s?)[ _]?(?:[CF]|[Cc]elsius)$)")
_POWER_OF_NUMBER = re.compile(r"\d[\s)]*(\^|\*\*|[⁰¹²³⁴-⁹])")  # Pint would evaluate 9**9**9.
_ASTRONOMICAL = re.compile("pc|[Ss]un|sol")  # Beside these, h is the Hubble parameter and no hour.
_MAX_LENGTH = 200  # Characters. No real unit is longer, and it bounds the parser's work.


class UnitSpelling(NamedTuple):
    """A unit as a number times a text for Pint."""

    scale: float
    text: str


def spellings(unit: str) -> list[UnitSpelling]:
    r"""What the unit may mean, the usual meaning first; nothing if it cannot be a unit.

    >>> spellings(r"10^{10} M_{\odot}")
    [UnitSpelling(scale=10000000000.0, text='M_sun')]
    >>> [each.text for each in spellings("kt/yr")]
    ['kt/yr', 'kilotonne/yr']
    """
    if len(unit) > _MAX_LENGTH:
        return []
    scale, text = 1.0, unit
    for pattern, replacement in _RESPELLINGS:
        text = re.sub(pattern, replacement, text).strip()
    if leading := _LEADING_FACTOR.match(text):
        scale, text = float(leading["number"] or f"1e{leading['exponent']}"), text[leading.end() :]
    text = _BARE_POWER.sub(r"^\1", text)
    if prefix := _MILLIDEGREE.match(text):  # Pint allows no prefix on a unit with an offset.
        scale, text = scale / 1000, text[prefix.end() :]
    if _POWER_OF_NUMBER.search(text):
        return []
    if _ASTRONOMICAL.search(text):
        text = re.sub(r"\bh\b", "little_h", text)
    second = WORD.sub(lambda word: _SECOND_MEANINGS.get(word[0], word[0]), text)
    return [UnitSpelling(scale, each) for each in dict.fromkeys([text, second])]
