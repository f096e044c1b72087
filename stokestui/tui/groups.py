"""How a form orders a section's keys under headings, and which it shows only on request.

A key that is not listed here is shown under a last heading, so a new one needs no entry.
"""

from stokestui.workspace.schema import SECTIONS

_SPECTRA = "window psf calibrate exclude weights"
_LAYOUT = "axes wavelength scan"
_SCORES = "azimuth strong_gauss agreement_gauss agreement_degrees outlier_gauss outlier_degrees"
_GROUPS = {
    "observations": {
        "Source": "path series simulate lines instrument",
        "Levels": "continuum noise",
        "Pixels": "crop binning stride",
        "Spectra": _SPECTRA,
        "Layout of the file": _LAYOUT,
    },
    "results": {
        "Source": "observation model path series",
        "Atmosphere": "atmosphere components filling_factor stray_light stray_profile bounds fixed",
        "Method": "regularise spatial_psf disambiguate trust_frame refine quick mask start",
        "LTE": "nodes mu macroturbulence warm_start",
    },
    "models": {
        "Source": "train simulate lines",
        "Training": "kind samples epochs atmosphere seed variants validation",
    },
    "comparisons": {
        "Maps": "result reference depth",
        "Pixels": "mask include_trained",
        "Scores": _SCORES,
    },
    "residuals": {
        "Source": "comparison result path simulate",
        "Values": "column minus differences error normalise select",
        "Fits": "split group components free_means windows sensor_noise seed",
        "Layout of the file": "time fill decimal",
    },
    "studies": {
        "Sets": "train test kind folds never_alone",
        "Training": "models samples epochs seed",
        "Pixels": "mask include_trained",
        "Scores": _SCORES,
    },
    "tables": {"Source": "distribution path rho_q", "Rows": "rows ranges shared seed"},
    "surrogates": {
        "Source": "table path rho_q",
        "Training": "epochs width layers mappings validation seed",
    },
    "instruments": {
        "Instrument": "like lines grid quiet_sun aperture",
        "Spectra": f"noise {_SPECTRA} intensity_noise stray_light filling_factor",
        "Layout of the file": _LAYOUT,
    },
    "lines": {"Line": "wavelength terms j g strength", "LTE": "ion excitation log_gf collisions"},
}
_RARE = {
    "observations": f"psf calibrate exclude weights {_LAYOUT}",
    "results": "stray_profile bounds fixed trust_frame quick mask mu macroturbulence start"
    " warm_start",
    "models": "seed variants validation",
    "comparisons": f"include_trained {_SCORES}",
    "residuals": "free_means windows sensor_noise seed time fill decimal",
    "studies": f"never_alone seed include_trained {_SCORES}",
    "tables": "rho_q shared seed",
    "surrogates": "rho_q mappings validation seed",
    "instruments": f"exclude weights intensity_noise quiet_sun aperture {_LAYOUT}",
    "lines": "strength collisions",
}


def groups_of(section: str) -> dict[str, list[str]]:
    """Every key of the section, once, by heading."""
    fields = SECTIONS[section].model_fields
    groups = {
        heading: [key for key in keys.split() if key in fields]
        for heading, keys in _GROUPS.get(section, {}).items()
    }
    listed = {key for keys in groups.values() for key in keys}
    # What an item cannot do without comes first.
    rest = sorted((k for k in fields if k not in listed), key=lambda k: not fields[k].is_required())
    groups["Other" if listed else "Settings"] = rest
    return {heading: keys for heading, keys in groups.items() if keys}


def is_rare(section: str, key: str) -> bool:
    return key in _RARE.get(section, "").split()
