"""Files as each instrument writes them, from spectra shaped (y, x, 4, ascending wavelength)."""

import struct

import numpy as np
from astropy.io import fits

HMI_GRID = 6173.3356 + 0.06761 * np.array([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5])
PHI_GRID = 6173.341 + np.array([-0.3, -0.14, -0.07, 0, 0.07, 0.14])  # as its files have it
PHI_IN_AIR = PHI_GRID + (6173.3356 - 6173.341)
CRISP_GRID = 6302.4936 + np.array([-300, -170, -120, -80, -40, 0, 40, 80, 120, 190]) / 1000
VISP_GRID = 6301.2 + 0.0325 * np.arange(50)
GREGOR_GRID = 10825.5 + 0.072 * np.arange(45)
BLANK = -(2**31)
HMI_CARDS = {
    "TELESCOP": "SDO/HMI", "INSTRUME": "HMI_COMBINED", "DATE-OBS": "2016-07-28T23:58:46.600",
    "T_REC": "2016.07.29_00:00:00.000_TAI", "OBS_VR": 2336.5, "CROTA2": 180.01,
    "CTYPE1": "HPLN-TAN", "CUNIT1": "arcsec", "CRPIX1": 3.5, "CRVAL1": 0.0, "CDELT1": 0.504,
    "CTYPE2": "HPLT-TAN", "CUNIT2": "arcsec", "CRPIX2": 2.5, "CRVAL2": 0.0, "CDELT2": 0.504,
    "CRLN_OBS": 21.8954, "CRLT_OBS": 5.5827, "DSUN_OBS": 151876021622.9, "RSUN_REF": 696e6,
}  # fmt: skip
PHI_CARDS = {
    "OBSRVTRY": "Solar Orbiter", "INSTRUME": "PHI", "TELESCOP": "SOLO/PHI/HRT", "OBS_VR": -1500.0,
    "DATE-OBS": "2023-04-10T03:00:09.500", "HGLN_OBS": 61.5, "HGLT_OBS": 4.2, "DSUN_OBS": 4.4e10,
    "CTYPE1": "HPLN-TAN", "CUNIT1": "arcsec", "CRPIX1": 1.0, "CRVAL1": -700.0, "CDELT1": 0.5,
    "CTYPE2": "HPLT-TAN", "CUNIT2": "arcsec", "CRPIX2": 1.0, "CRVAL2": 900.0, "CDELT2": 0.5,
}  # fmt: skip


def write_segment(path, image, scale, **cards):
    """Rice-compressed, scaled integers with BLANK, as JSOC exports them."""
    hdu = fits.CompImageHDU(np.where(np.isnan(image), BLANK, np.round(image / scale)).astype("i4"))
    hdu.header.update(HMI_CARDS | cards, BSCALE=scale, BZERO=0.0, BLANK=BLANK)
    hdu.writeto(path, overwrite=True)


def write_hmi(folder, stokes, record="hmi.s_720s.20160729_000000_TAI.3.", **cards):
    for s, name in enumerate("IQUV"):
        for tuning in range(6):
            counts = 50_000 * stokes[:, :, s, 5 - tuning]
            write_segment(folder / f"{record}{name}{tuning}.fits", counts, 0.25, **cards)
    return folder / f"{record}*.fits"


def write_phi(path, stokes, wavelength=PHI_GRID, old=False, **cards):
    hdu = fits.PrimaryHDU((stokes if old else stokes.transpose(3, 2, 0, 1)).astype("f4"))
    hdu.header.update({f"WAVELN{i:02}": value for i, value in enumerate(wavelength, 1)})
    hdu.header.update(PHI_CARDS | {"CONTPOS": 1} | cards)
    hdu.writeto(path)
    return path


def write_solarnet(path, scans, wavelength=CRISP_GRID, cavities=None, **cards):
    """`scans` is a list of spectra, and `cavities` one of maps in Å. They are 30 s and 1″ apart."""
    cube = 3e-8 * np.transpose(scans, (0, 3, 4, 1, 2)).astype("f4")
    count, _, points, rows, columns = cube.shape
    primary = fits.PrimaryHDU(cube)
    primary.header.update(
        CTYPE1="HPLN-TAB", CTYPE2="HPLT-TAB", CTYPE3="WAVE-TAB", CTYPE4="STOKES", CTYPE5="UTC--TAB",
        CUNIT3="nm", CRPIX1=0, CRVAL1=0, CDELT1=1, PC1_1=1.0, INSTRUME="CRISP",
        DATEREF="2020-08-07T00:00:00.000000", POLCCONV="(+HPLT,-HPLN,+HPRZ)",
    )  # fmt: skip
    primary.header["DATE-OBS"] = "2020-08-07T07:59:00"
    primary.header.update(cards)
    scan, point, y, x = np.indices((count, points, 2, 2))
    west, north = -400 + scan + 0.059 * (columns - 1) * x, 250 + 0.059 * (rows - 1) * y
    table = np.stack([west, north, wavelength[point] / 10, 28_800 + 30 * scan + point], axis=-1)
    column = fits.Column(
        "HPLN+HPLT+WAVE+TIME", f"{table.size}D", dim=str(table.shape[::-1]), array=table[None]
    )
    hdus = [primary, fits.BinTableHDU.from_columns([column], name="WCS-TAB")]
    if cavities is not None:
        hdus.append(fits.ImageHDU(np.float32(cavities)[:, None, None] / 10, name="WCSDVARR"))
    fits.HDUList(hdus).writeto(path)
    return path


def write_la_palma(path, scans, endian="l", label="stokes=[I,Q,U,V], ns=4 : "):
    kind, dtype = ("4 (float)", "f4") if path.suffix == ".fcube" else ("2 (integer)", "i2")
    cube = np.round(20_000 * np.transpose(scans, (0, 3, 4, 1, 2)))
    header = (
        f"{label} datatype={kind}, dims=3, nx={cube.shape[4]}, ny={cube.shape[3]},"
        f" nt={np.prod(cube.shape[:3])}, endian={endian}"
    )
    values = cube.astype({"l": "<", "b": ">"}[endian] + dtype)
    path.write_bytes(header.encode().ljust(512, b"\0") + values.tobytes())
    return path


def write_hazel2(path, stokes, wavelength=GREGOR_GRID, noise=(2e-3, 1e-3, 1e-3, 1e-3)):
    import h5py

    pixels = stokes.reshape(-1, *stokes.shape[2:]).transpose(0, 2, 1)
    with h5py.File(path, "w") as file:
        file["stokes"], file["sigma"] = pixels, np.broadcast_to(noise, pixels.shape)
    np.savetxt(path.with_name("region.wavelength"), wavelength, header="lambda")
    return path


def write_visp(folder, scans, wavelength=VISP_GRID, places=None, **cards):
    """A dataset whose slit steps by 0.2″ to the west from (−400″, 200″). Wavelengths are even.

    `places` gives each step's arcsec to the west instead.
    """
    import asdf
    import astropy.modeling.models as m
    import astropy.units as u
    import dkist
    import gwcs
    import gwcs.coordinate_frames as cf
    from astropy.table import Table
    from dkist.io import DKISTFileManager
    from dkist.io.dask.loaders import AstropyFITSLoader
    from sunpy.coordinates import Helioprojective

    cube = np.transpose(scans, (3, 0, 2, 4, 1))  # Stokes, scan, step, wavelength, slit
    names = np.empty(cube.shape[:3], "U40")
    for s, scan, step in np.ndindex(names.shape):
        names[s, scan, step] = name = f"VISP_{scan}_{step}_{'IQUV'[s]}_L1.fits"
        hdu = fits.CompImageHDU(cube[s, scan, step][None], quantize_level=-1e-5)
        hdu.header.update(INSTRUME="VISP", DNAXIS=4, SPECSYS="TOPOCENT", OBS_VR=-717.4, **cards)
        for key, second in ("DATE-BEG", 0), ("DATE-AVG", 1), ("DATE-END", 2):
            hdu.header[key] = f"2022-10-24T19:{scan:02}:{3 * step + second:02}"
        hdu.writeto(folder / name)

    def linear(start, step, unit):
        return m.Linear1D(step * unit / u.pix, start * unit)

    repeated = len(scans) > 1
    spectral = linear(wavelength[0] / 10, (wavelength[1] - wavelength[0]) / 10, u.nm)
    north = linear(200, 0.03, u.arcsec)
    west = linear(-400, 0.2, u.arcsec)
    if places is not None:
        west = m.Tabular1D(np.arange(len(places)) * u.pix, places * u.arcsec)
    transform = m.Mapping((2, 1, 0)) | west & spectral & north
    sky = Helioprojective(obstime="2022-10-24T19:00:00", observer="earth")
    kinds = "custom:pos.helioprojective.lon", "custom:pos.helioprojective.lat"
    frames = [
        cf.CelestialFrame((0, 2), sky, (u.arcsec, u.arcsec), axis_physical_types=kinds),
        cf.SpectralFrame(axes_order=(1,), unit=(u.nm,)),
        cf.StokesFrame(axes_order=(3 + repeated,)),
    ]
    if repeated:
        transform &= linear(0, 60, u.s)
        frames.append(cf.CoordinateFrame(1, "TIME", (3,), unit=(u.s,)))
    transform &= linear(1, 1, u.one)
    axes = 4 + repeated
    pixels = cf.CoordinateFrame(axes, ["PIXEL"] * axes, range(axes), unit=[u.pix] * axes)
    wcs = gwcs.WCS(transform, input_frame=pixels, output_frame=cf.CompositeFrame(frames))
    files = DKISTFileManager.from_parts(
        names if repeated else names[:, 0], 1, "float64", (1, *cube.shape[3:]),
        loader=AstropyFITSLoader,
    )  # fmt: skip
    meta = {"inventory": {}, "headers": Table({"FILENAME": names.ravel()})}
    dataset = dkist.Dataset(files.dask_array, wcs=wcs, meta=meta, unit=u.count)
    dataset._file_manager = files  # as DKIST's own writer of indices does
    asdf.AsdfFile({"dataset": dataset}).write_to(folder / "VISP_L1_AAAAA_metadata.asdf")
    return folder


def write_sav(path, **lists):
    """An IDL save file of float64 lists: a chain of records, which ends with one of type 6."""
    content = b"SR\x00\x04"
    for name, values in lists.items():
        body = struct.pack(">i", len(name)) + name.upper().encode() + bytes(-len(name) % 4)
        array = 8, 8, 8 * len(values), len(values), 1, 0, 0, 8, len(values), *[1] * 7
        body += struct.pack(">19i", 5, 4, *array, 7) + np.asarray(values, ">f8").tobytes()
        content += struct.pack(">4i", 2, len(content) + 16 + len(body), 0, 0) + body
    path.write_bytes(content + struct.pack(">4i", 6, 0, 0, 0))
