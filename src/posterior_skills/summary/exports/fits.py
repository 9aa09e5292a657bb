"""A summary as FITS, in BESTA's layout."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from astropy.io import fits

from posterior_skills.summary.exports.names import safe_names
from posterior_skills.summary.result import ResultsSummary

_MOST_COLUMNS = 999
_STRUCTURAL = re.compile(
    r"SIMPLE|BITPIX|NAXIS.*|EXTEND|END|XTENSION|[PG]COUNT|GROUPS|BZERO|BSCALE|BLANK|CONTINUE|EXTNAME|TFIELDS|CHECKSUM|DATASUM"
)


def summary_fits(summary: ResultsSummary) -> fits.HDUList:
    """The header-data units. A table too wide for FITS continues in ``<NAME>_2`` and so on."""
    names = dict(zip(summary.short_names, safe_names(summary.short_names, r"[^A-Za-z0-9_]", 28), strict=True))
    percentiles = {"percentile": np.array(summary.percentiles)}
    for name, values, heights in zip(
        names.values(), summary.percentiles_values, summary.percentiles_logpost, strict=True
    ):
        percentiles |= {f"{name}_val": values, f"{name}_logp": heights}
    suffixes = {"grid": "x", "hist_pdf": "pdf", "kde_pdf": "kde"}
    curves = {
        f"{names[name]}_{suffixes[key]}": curve
        for name, pdf in summary.pdf_1d.items()
        for key, curve in pdf.items()
    }
    return fits.HDUList(
        [
            fits.PrimaryHDU(header=_header(_primary_cards(summary))),
            fits.ImageHDU(summary.covariance, _header(_parameter_cards(summary)), name="COVARIANCE"),
            fits.ImageHDU(summary.correlation, name="CORRELATION"),
            *_tables("PERCENTILES", percentiles, _interval_cards(summary, names)),
            *_tables("PDF1D", curves),
            *_joint_units(summary, names),
            *_tables("PARAMETERS", _parameter_columns(summary)),
            *_tables("HDI", _interval_columns(summary)),
        ]
    )


def catalog_fits(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> fits.HDUList:
    """A catalogue as the table ``CATALOG``."""
    columns = zip(safe_names(header, r"[^A-Za-z0-9_-]", 60), zip(*rows, strict=True), strict=True)
    typed = {name: list(map(text, cells)) if isinstance(cells[0], str) else cells for name, cells in columns}
    return fits.HDUList([fits.PrimaryHDU(), *_tables("CATALOG", typed)])


def text(value: object) -> str:
    """FITS holds printable ASCII only, so anything else is written as an escape."""
    return "".join(
        char if " " <= char <= "~" else char.encode("unicode_escape").decode() for char in str(value)
    )


def _header(cards: Mapping[str, Any]) -> fits.Header:
    def card(value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, float) and not math.isfinite(value):
            return None
        return value if isinstance(value, bool | int | float | None) else text(value)

    return fits.Header([(key, card(value)) for key, value in cards.items()])


def _primary_cards(summary: ResultsSummary) -> dict[str, Any]:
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
        key = stem = re.sub(r"[^A-Z0-9_-]", "_", str(name).upper())[:8] or "_"
        number = 1
        while key in cards or _STRUCTURAL.fullmatch(key):
            suffix = f"_{(number := number + 1)}"
            key = stem.replace("NAXIS", "_NAXIS")[: 8 - len(suffix)] + suffix
        cards[key] = value
    return cards


def _parameter_cards(summary: ResultsSummary) -> dict[str, Any]:
    cards = {"N_SAMP": summary.n_samples, "MAP_IDX": summary.map_index, "POSTKEY": summary.posterior_key}
    columns = (
        summary.parameter_names,
        summary.parameter_sections,
        summary.parameter_keys,
        summary.mean,
        summary.map,
    )
    for index, values in enumerate(zip(*columns, strict=True)):
        cards |= {
            f"P{index:03d}{key}": value
            for key, value in zip(("NM", "SC", "KY", "MN", "MP"), values, strict=True)
        }
    return cards


def _interval_cards(summary: ResultsSummary, names: Mapping[str, str]) -> dict[str, Any]:
    """Cards hold six letters of a name. Names that share them get none; the HDI table has every interval."""
    stems = [name[:6].upper() for name in names.values()]
    cards = {"HDIMASS": summary.hdi_mass}
    for stem, regions in zip(stems, summary.hdi_intervals.values(), strict=True):
        for number, (low, high) in enumerate(regions[:10] if stems.count(stem) == 1 else ()):
            cards |= {f"{stem}L{number}": low, f"{stem}H{number}": high}
    return cards


def _tables(
    name: str, columns: Mapping[str, Any], cards: Mapping[str, Any] | None = None
) -> Iterator[fits.BinTableHDU]:
    keys = list(columns)
    for number, start in enumerate(range(0, len(keys), _MOST_COLUMNS), start=1):
        part = {key: np.asarray(columns[key]) for key in keys[start : start + _MOST_COLUMNS]}
        rows = np.rec.fromarrays(list(part.values()), dtype=[(key, each.dtype) for key, each in part.items()])
        yield fits.BinTableHDU(rows, _header(cards or {}), name=name if number == 1 else f"{name}_{number}")


def _joint_units(summary: ResultsSummary, names: Mapping[str, str]) -> Iterator[fits.ImageHDU]:
    for (x, y), maps in summary.pdf_2d.items():
        cards: dict[str, Any] = {"AX0": x, "AX1": y}
        for number, grid in enumerate((maps["xgrid"], maps["ygrid"]), start=1):
            cards |= {
                f"CRPIX{number}": 1.0,
                f"CRVAL{number}": grid[0],
                f"CDELT{number}": (grid[-1] - grid[0]) / (len(grid) - 1),
            }
        for prefix, key in (
            ("PDF2D", "pdf"),
            ("ENCFRAC", "enclosed_fraction"),
            ("XGRID", "xgrid"),
            ("YGRID", "ygrid"),
        ):
            header = _header(cards if maps[key].ndim == 2 else {})
            yield fits.ImageHDU(maps[key], header, name=f"{prefix}_{names[x]}__{names[y]}")


def _parameter_columns(summary: ResultsSummary) -> dict[str, Any]:
    return {
        "key": list(map(text, summary.parameter_keys)),
        "status": [each.status for each in summary.marginals],
        **{name: getattr(summary, name) for name in ("mean", "std", "map")},
        "limit": [math.nan if each.limit is None else each.limit for each in summary.marginals],
        **{
            name: getattr(summary.diagnostics, name) for name in ("rhat", "ess_bulk", "ess_tail", "mcse_mean")
        },
    }


def _interval_columns(summary: ResultsSummary) -> dict[str, Any]:
    rows = [
        (text(key), *region)
        for key, each in zip(summary.parameter_keys, summary.marginals, strict=True)
        for region in each.hdi
    ]
    return dict(zip(("key", "low", "high"), zip(*rows, strict=True), strict=False))
