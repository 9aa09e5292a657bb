"""A summary as FITS, in BESTA's layout, and a catalogue as a FITS table."""

import math
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from astropy.io import fits

from posterior_skills.presentation.density.summary import SummaryData
from posterior_skills.summary.exports.names import safe_names

_MAX_COLUMNS = 999  # The standard's limit for one table.
_KEYWORD_LENGTH = 8
# A card's text holds 68 characters: a catalogue's column, or a prefix and two parameters in a unit's name.
_MAX_COLUMN_NAME, _MAX_PARAMETER_NAME = 60, 28
# The keyword of an interval's end is the start of the parameter's name, L or H, and one digit.
_INTERVAL_STEM, _MAX_INTERVAL_CARDS = 6, 10
_CURVE_SUFFIXES = {"grid": "x", "hist_pdf": "pdf", "kde_pdf": "kde"}
_RESERVED_KEYWORD = re.compile(
    r"SIMPLE|BITPIX|NAXIS.*|EXTEND|END|XTENSION|[PG]COUNT|GROUPS|BZERO|BSCALE|BLANK|CONTINUE|EXTNAME|TFIELDS"
    r"|CHECKSUM|DATASUM"
)


def summary_fits(summary: SummaryData) -> fits.HDUList:
    """The header-data units. A table too wide for FITS continues in ``<NAME>_2`` and so on."""
    fits_names = safe_names(summary.short_names, r"[^A-Za-z0-9_]", _MAX_PARAMETER_NAME)
    names = dict(zip(summary.short_names, fits_names, strict=True))
    percentiles = {"percentile": np.array(summary.percentiles)}
    for index, name in enumerate(fits_names):
        percentiles[f"{name}_val"] = summary.percentiles_values[index]
        percentiles[f"{name}_logp"] = summary.percentiles_logpost[index]
    curves = {
        f"{names[name]}_{_CURVE_SUFFIXES[key]}": curve
        for name, pdf in summary.pdf_1d.items()
        for key, curve in pdf.items()
    }
    return fits.HDUList(
        [
            fits.PrimaryHDU(header=_header(_primary_cards(summary))),
            fits.ImageHDU(summary.covariance, _header(_parameter_cards(summary)), name="COVARIANCE"),
            fits.ImageHDU(summary.correlation, name="CORRELATION"),
            *_tables("PERCENTILES", percentiles, _interval_cards(summary, fits_names)),
            *_tables("PDF1D", curves),
            *_joint_images(summary, names),
            *_tables("PARAMETERS", _parameter_columns(summary)),
            *_tables("HDI", _interval_columns(summary)),
        ]
    )


def catalog_fits(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> fits.HDUList:
    """A catalogue as the table ``CATALOG``."""
    names = safe_names(header, r"[^A-Za-z0-9_-]", _MAX_COLUMN_NAME)
    columns = {
        name: list(map(_ascii, cells)) if isinstance(cells[0], str) else cells
        for name, cells in zip(names, zip(*rows, strict=True), strict=True)
    }
    return fits.HDUList([fits.PrimaryHDU(), *_tables("CATALOG", columns)])


def _ascii(value: object) -> str:
    """FITS holds printable ASCII only, so anything else is written as an escape."""
    return "".join(
        char if " " <= char <= "~" else char.encode("unicode_escape").decode() for char in str(value)
    )


def _header(cards: Mapping[str, Any]) -> fits.Header:
    return fits.Header([(keyword, _card_value(value)) for keyword, value in cards.items()])


def _card_value(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, bool | int | float | None) else _ascii(value)


def _tables(
    name: str, columns: Mapping[str, Any], cards: Mapping[str, Any] | None = None
) -> Iterator[fits.BinTableHDU]:
    keys = list(columns)
    for number, start in enumerate(range(0, len(keys), _MAX_COLUMNS), start=1):
        part = {key: np.asarray(columns[key]) for key in keys[start : start + _MAX_COLUMNS]}
        rows = np.rec.fromarrays(list(part.values()), dtype=[(key, each.dtype) for key, each in part.items()])
        yield fits.BinTableHDU(rows, _header(cards or {}), name=name if number == 1 else f"{name}_{number}")


def _primary_cards(summary: SummaryData) -> dict[str, Any]:
    reading = summary.reading
    cards = {
        "TRUST": summary.trust,
        "SAMPLER": reading["sampler"],
        "WEIGHTS": reading["weighting"],
        "BURNIN": reading["burn_in"]["steps"],
    }
    if evidence := summary.evidence:
        cards |= {
            "LOGZ": evidence.logz,
            "LOGZERR": evidence.logz_err,
            "LOGZMET": evidence.method,
            "LOGZTRST": evidence.trust,
        }
    for name, value in summary.extra_info.items():
        cards[_free_keyword(str(name), cards)] = value
    return cards


def _free_keyword(name: str, taken: Container[str]) -> str:
    """A keyword like this name that is neither in use nor one that describes the file's structure."""
    keyword = re.sub(r"[^A-Z0-9_-]", "_", name.upper())[:_KEYWORD_LENGTH] or "_"
    stem, number = keyword.replace("NAXIS", "_NAXIS"), 1  # No suffix would free a keyword that starts so.
    while keyword in taken or _RESERVED_KEYWORD.fullmatch(keyword):
        number += 1
        suffix = f"_{number}"
        keyword = stem[: _KEYWORD_LENGTH - len(suffix)] + suffix
    return keyword


def _parameter_cards(summary: SummaryData) -> dict[str, Any]:
    cards = {"N_SAMP": summary.n_samples, "MAP_IDX": summary.map_index, "POSTKEY": summary.posterior_key}
    by_suffix: dict[str, Any] = {
        "NM": summary.parameter_names,
        "SC": summary.parameter_sections,
        "KY": summary.parameter_keys,
        "MN": summary.mean,
        "MP": summary.map,
    }
    for index in range(len(summary.columns)):
        cards |= {f"P{index:03d}{suffix}": values[index] for suffix, values in by_suffix.items()}
    return cards


def _interval_cards(summary: SummaryData, fits_names: Sequence[str]) -> dict[str, Any]:
    """Names that start alike get no cards; the HDI table has every interval."""
    stems = [name[:_INTERVAL_STEM].upper() for name in fits_names]
    uses = Counter(stems)
    cards = {"HDIMASS": summary.hdi_mass}
    for stem, marginal in zip(stems, summary.marginals, strict=True):
        if uses[stem] == 1:
            for number, (low, high) in enumerate(marginal.hdi[:_MAX_INTERVAL_CARDS]):
                cards |= {f"{stem}L{number}": low, f"{stem}H{number}": high}
    return cards


def _joint_images(summary: SummaryData, names: Mapping[str, str]) -> Iterator[fits.ImageHDU]:
    for (x, y), maps in summary.pdf_2d.items():
        cards: dict[str, Any] = {"AX0": x, "AX1": y}
        for number, grid in enumerate((maps["xgrid"], maps["ygrid"]), start=1):
            step = (grid[-1] - grid[0]) / (len(grid) - 1)
            cards |= {f"CRPIX{number}": 1.0, f"CRVAL{number}": grid[0], f"CDELT{number}": step}
        pair = f"{names[x]}__{names[y]}"
        yield fits.ImageHDU(maps["pdf"], _header(cards), name=f"PDF2D_{pair}")
        yield fits.ImageHDU(maps["enclosed_fraction"], _header(cards), name=f"ENCFRAC_{pair}")
        yield fits.ImageHDU(maps["xgrid"], name=f"XGRID_{pair}")
        yield fits.ImageHDU(maps["ygrid"], name=f"YGRID_{pair}")


def _parameter_columns(summary: SummaryData) -> dict[str, Any]:
    diagnostics = summary.diagnostics
    return {
        "key": list(map(_ascii, summary.parameter_keys)),
        "status": [marginal.status.value for marginal in summary.marginals],
        "mean": summary.mean,
        "std": summary.std,
        "map": summary.map,
        "limit": [math.nan if marginal.limit is None else marginal.limit for marginal in summary.marginals],
        "rhat": diagnostics.rhat,
        "ess_bulk": diagnostics.ess_bulk,
        "ess_tail": diagnostics.ess_tail,
        "mcse_mean": diagnostics.mcse_mean,
    }


def _interval_columns(summary: SummaryData) -> dict[str, Any]:
    """A row for each interval, and no columns if there is none."""
    rows = [
        (_ascii(key), low, high)
        for key, marginal in zip(summary.parameter_keys, summary.marginals, strict=True)
        for low, high in marginal.hdi
    ]
    if not rows:
        return {}
    keys, lows, highs = zip(*rows, strict=True)
    return {"key": keys, "low": lows, "high": highs}
