import math
import subprocess
import sys

import numpy as np
import pytest
from astropy import units

from posterior_skills import AxisSpec, PosteriorSchema, adapt
from posterior_skills.composition.adapt.units import Conversion, conversion


def one(unit, space="linear"):
    return PosteriorSchema([AxisSpec("a", unit, space)])


@pytest.mark.parametrize(
    "pair",
    [
        ("kg/s", "kg / s"),
        ("m", "metre"),
        ("km/s/Mpc", "km s-1 Mpc-1"),
        ("Msun", "solMass"),
        ("°C", "degC"),
        ("", "1"),
    ],
)
def test_spellings_of_one_unit_are_equal(pair):
    assert conversion(*pair) == Conversion()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Msun", "kg"),
        ("Mjup", "Mearth"),
        ("Rsun", "Rjup"),
        ("Rearth", "AU"),
        ("Lsun", "erg/s"),
        ("km/s/Mpc", "1/Gyr"),
        ("mJy", "erg/s/cm2/Hz"),
        ("mas", "deg"),
        ("1e10 Msun", "Msun"),
        ("Angstrom", "um"),
    ],
)
def test_astronomical_factors_match_astropy(old, new):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("warnings.warn", lambda *args, **kwargs: None)
        expected = units.Unit(old).to(new)
    assert conversion(old, new).factor == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    "pair",
    [
        ("Hz", "rad/s"),
        ("", "deg"),
        ("Mpc/h", "km/s"),
        ("Mpc/h", "Mpc"),
        ("dBm", "W"),
        ("widgets", "kg"),
        ("m**9**9**9", "m"),
    ],
)
def test_look_alikes_do_not_convert(pair):
    assert conversion(*pair) is None


def test_little_h_cancels():
    assert conversion("Mpc/h", "kpc h^-1") == Conversion(1000, 0)


def test_a_refusal_gives_the_factor_and_the_option():
    with pytest.raises(ValueError, match=r"multiply by 1000\).*--convert-units"):
        adapt([1], [[1]], one("km"), one("m"))


def test_offset_units_convert():
    posterior = adapt([100], [[4]], one("degC"), one("degF"), convert_units=True)
    assert np.allclose([posterior.mean[0], posterior.cov[0, 0]], [212, 4 * 1.8**2], rtol=1e-12)
    assert posterior.adaptation_receipt.unit_conversions[0]["offset"] == pytest.approx(32)


def test_a_log_axis_shifts_and_keeps_its_variance():
    posterior = adapt([2], [[0.3]], one("km", "log"), one("m", "log"), convert_units=True)
    assert (posterior.mean[0], posterior.cov[0, 0]) == (pytest.approx(2 + math.log(1000)), 0.3)


def test_a_log_normal_temperature_survives_celsius():
    celsius = adapt(
        [5.7],
        [[0.04]],
        one("K", "log"),
        one("degC"),
        convert_units=True,
        transformation_model="joint_log_normal",
    )
    assert np.allclose(np.ravel(celsius.credible_interval(0.682689492)), np.exp([5.5, 5.9]) - 273.15)
    back = celsius.adapt(one("K", "log"), convert_units=True)
    assert np.allclose([back.mean[0], back.cov[0, 0]], [5.7, 0.04], rtol=1e-12)


@pytest.mark.parametrize("unit", ["degC", "°C", "degree_Fahrenheit", "celsius"])
def test_the_log_of_an_offset_unit_is_refused(unit):
    with pytest.raises(ValueError, match="arbitrary"):
        adapt([20], [[1]], one(unit), one(unit, "log"), transformation_model="joint_log_normal")


def test_equal_unit_strings_load_neither_pint_nor_scipy():
    program = (
        "import sys, posterior_skills as p\n"
        "log, linear = (p.PosteriorSchema([p.AxisSpec('a', 'widgets', s)]) for s in ('log', 'linear'))\n"
        "p.adapt([0], [[1]], log, linear, transformation_model='joint_log_normal').credible_interval(0.9)\n"
        "print({'pint', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("old", "new", "factor"),
    [
        ("G", "T", 1e-4),
        ("µG", "nT", 0.1),
        ("kG", "gauss", 1000),
        ("Mx", "Wb", 1e-8),
        ("Oe", "A/m", 250 / math.pi),
        ("mag", "mmag", 1000),
        ("mag/kpc", "mmag/pc", 1),
        ("mag/arcsec2", "mmag/arcsec^2", 1000),
        ("uas", "mas", 1e-3),
        ("μas/yr", "mas yr-1", 1e-3),
        ("Mlyr", "ly", 1e6),
        ("ppb", "ppm", 1e-3),
        ("ppmv", "nmol/mol", 1000),
        ("g/kg", "ppm", 1000),
        ("g/kg", "kg/kg", 1e-3),
        ("%", "ppm", 1e4),
        ("rpm", "Hz", 1 / 60),
        ("rpm", "rad/s", math.pi / 30),
        ("Hz", "RPM", 60),
        ("kt/yr", "kg/s", 1e6 / 31_557_600),
        ("Mt", "kt", 1000),
        ("kt", "km/h", 1.852),
        ("mb", "hPa", 1),
        ("Nm", "N·m", 1),
        (r"M_{\odot}", "Msun", 1),
        (r"$10^{10}\,M_\odot$", "M☉", 1e10),
        (r"M_{\rm Jup}", "Mjup", 1),
        (r"R_\oplus", "Rearth", 1),
        (r"\mathrm{km\,s^{-1}\,Mpc^{-1}}", "km/s/Mpc", 1),
        (r"h^{-1} M_{\odot}", "Msun/h", 1),
        (r"\mu m", "nm", 1000),
        ("degC", "millidegC", 1000),
        ("m°C", "°C", 1e-3),
        ("mGy", "J/kg", 1e-3),
        ("rem", "mSv", 10),
        ("Ci", "GBq", 37),
        ("GeV", "MeV", 1000),
        ("Gyr", "Myr", 1000),
        ("m²", "cm2", 1e4),
        ("kOhm", "Ω", 1000),
    ],
)
def test_units_as_people_write_them_convert(old, new, factor):
    assert conversion(old, new) == (pytest.approx(factor, rel=1e-9), 0)


def test_a_millidegree_keeps_its_zero():
    assert conversion("millidegC", "K") == pytest.approx((1e-3, 273.15))


@pytest.mark.parametrize(
    "pair",
    [
        ("Gy", "Sv"),
        ("mGy/h", "uSv/h"),
        ("g/kg", "mol/mol"),
        ("kg/kg", "ppmv"),
        ("mL/L", "mg/g"),
        ("g/kg/day", "mmol/mol/day"),
        ("Bq", "Hz"),
        ("kVA", "kW"),
        ("mag/arcsec2", "mag/deg2"),
        ("mag", "Jy"),
        ("ppt", "ppb"),
    ],
)
def test_different_quantities_of_one_dimension_do_not_convert(pair):
    assert conversion(*pair) is None
