"""The manual's examples run, its tables are whole, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import tomli
from astropy.io import fits

import stokestui
from stokestui.workspace.schema import SECTIONS, Config
from tests import samples
from tests.instruments import writers

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.S | re.M)
FILE_NAME = re.compile(r"# (\w+\.toml)\n")  # the first line of a block that the reader is to save


def blocks(page, *languages, until=None):
    text = page.read_text("utf-8")
    found = BLOCK.findall(text.partition(until)[0] if until else text)
    return [block for block in found if block[0] in languages]


def simulated(instrument, size, **settings):
    """Spectra shaped (y, x, 4, wavelength), and their true maps."""
    observation, truth = stokestui.simulate(instrument, size=size, **settings)
    return observation.stokes().transpose(2, 3, 0, 1), truth


def hinode_slits(folder):
    (folder / "data").mkdir()
    stokes, _ = simulated("hinode-sp", (80, 80))
    # Four slits across the spots, each made as long as a real one from four columns.
    slits = stokes[:, 16:64:3].transpose(1, 0, 2, 3).reshape(4, 320, 4, -1)
    for step, slit in enumerate(slits):
        samples.write_slit(folder / f"data/SP3D20120704_09525{step}.fits", 29_400 * slit, step)


def hinode_scan(folder):
    (folder / "data").mkdir()
    for step, slit in enumerate(simulated("hinode-sp", (40, 32))[0].swapaxes(0, 1)):
        samples.write_slit(folder / f"data/SP3D20120704_0952{step:02}.fits", 29_400 * slit, step)


def niris_scan(path, date="2017-07-13T16:20:12", **settings):
    stokes, truth = simulated("niris", (32, 32), **settings)
    cards = {"STARTWV": -2.95, "ENDWV": 2.95, "REFWV": 15648.514, "DATE-OBS": date}
    fits.writeto(path, 9000 * stokes.transpose(2, 3, 0, 1), fits.Header(cards))
    return truth


def niris_day(folder):
    (folder / "data").mkdir()
    for scan, minute in enumerate(("20", "21")):
        path = folder / f"data/cals_170713_16{minute}12.fts"
        niris_scan(path, f"2017-07-13T16:{minute}:12", scan=scan)


def labelled_scans(folder):
    for seed, day in enumerate(("monday", "tuesday")):
        niris_scan(folder / f"{day}.fts", seed=seed).write(folder / f"{day}_maps.fits")
    niris_scan(folder / "wednesday.fts", seed=2)


def bare_cube(folder):
    line = stokestui.Line(wavelength=5324.18, j=(4, 4), g=(1.5, 1.5))
    grid, psf = {"start": 5323.88, "stop": 5324.48, "points": 21}, {"etalons": [[600, 0.92]]}
    stokes, _ = simulated("generic", (32, 32), lines=[line], grid=grid, psf=psf)
    fits.writeto(folder / "scan.fits", 9000 * stokes.transpose(3, 2, 0, 1))


def hmi_records(folder):
    """The Stokes images, and their true field in place of the pipeline's inversion."""
    stokes, truth = simulated("hmi", (64, 64))
    for name in "stokes", "product":
        (folder / name).mkdir()
    writers.write_hmi(folder / "stokes", stokes)
    from_y_axis = (truth["AZIMUTH"] - 90) % 180
    segments = {"field": truth["B"], "inclination": truth["INCLINATION"], "azimuth": from_y_axis}
    for name, image in segments.items():
        path = folder / f"product/hmi.me_720s_fd10.20160729_000000_TAI.{name}.fits"
        writers.write_segment(path, image, 0.01)


def geomagnetic_series(folder):
    minutes = np.arange(1440)
    times = np.datetime64("2014-11-01T00:00") + minutes
    values = stokestui.residuals.LognormalMixture(sigma=2.4, s=0.33).rvs(len(times), seed=1)
    rows = zip(times, 85 * np.sin(minutes / 15), values, strict=True)
    satellite = [f"{time}:00,{latitude:.2f},0,{value:.3f}\n" for time, latitude, value in rows]
    (folder / "swarm.csv").write_text("timestamp,Latitude,Longitude,F_res\n" + "".join(satellite))
    observatory = [
        f"{time.item():%Y-%m-%d %H:%M:%S}.000 305 {20_000 + h:.2f} 10.00 47000.00 52000.00\n"
        for time, h in zip(times, values.cumsum(), strict=True)
    ]
    heading = " Format IAGA-2002 |\n IAGA CODE BOU |\nDATE TIME DOY BOUH BOUD BOUZ BOUF |\n"
    (folder / "bou20141101vmin.min").write_text(heading + "".join(observatory))


def sir_files(folder):
    line, offsets = "FE 1 6302.4936 1.0 3.686 -1.165 5P 1.0- 5D 0.0", np.arange(-500, 501, 20)
    (folder / "LINES").write_text(f"1={line}\n")
    (folder / "malla.grid").write_text("1 : -500, 20, 500\n")
    spot = {"LOG_TAU": [1, -1, -4], "TEMPERATURE": [7500, 4800, 4000], "B": 1500, "VLOS": 0}
    spot |= {"INCLINATION": 50, "AZIMUTH": 20, "VMIC": 1}
    stokes = stokestui.lte.synthesize(spot, 6302.4936 + offsets / 1e3, "FeI-6302")
    stokestui.sir.write_profiles(folder / "spot.per", 1, offsets, samples.with_noise(stokes))


# What each page takes its reader to have.
SIMULATED = {
    "README.md": hinode_slits,
    "commands.md": hinode_slits,
    "tutorial.md": hinode_scan,
    "with-depth.md": hinode_slits,
    "own-instrument.md": bare_cube,
    "day-of-scans.md": niris_day,
    "comparing-with-hmi.md": hmi_records,
    "own-network.md": labelled_scans,
    "sir.md": sir_files,
    "residuals.md": geomagnetic_series,
}
NEEDS_AN_IMAGE = "## A magnetogram and indices"  # and the observed scan has two steps
OBSERVED = {
    "tutorial.md": {"hinode/SP3D*": "data/{}"},
    "residuals.md": {"residuals/swarm_Concat_A.csv": "swarm.csv", "residuals/bou2014*": "{}"},
}


@pytest.fixture
def follow(command, tmp_path, capsys):
    """Does what a page says, in order, in the test's folder. Returns what its Python printed."""

    def run(page, until=None):
        printed = ""
        for language, code in blocks(page, "sh", "python", "toml", until=until):
            if language == "python":
                exec(code, {})
                printed += (output := capsys.readouterr().out)
                assert output
            elif language == "toml":
                if named := FILE_NAME.match(code):
                    (tmp_path / named[1]).write_text(code, encoding="utf-8")
            elif not code.startswith("#!"):  # a script for a batch system
                for line in code.replace("\\\n", " ").splitlines():
                    if line.startswith("stokestui "):
                        command(*shlex.split(line, comments=True)[1:])
        return printed

    yield run
    if (tmp_path / "workspace.toml").exists():  # so that a failing page leaves no job running
        stokestui.jobs.Board(stokestui.Workspace(tmp_path)).cancel()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "sh", "python")], ids=lambda page: page.name
)
def test_examples_run_on_simulated_data(page, follow, tmp_path):
    """`.ci/run` runs the README's demo."""
    if page.name in SIMULATED:
        SIMULATED[page.name](tmp_path)
    assert not re.search(r"\bnan\b", follow(page))


@pytest.mark.parametrize("name", OBSERVED)
def test_examples_run_on_observed_data(name, shared, follow, tmp_path):
    (tmp_path / "data").mkdir()
    for pattern, place in OBSERVED[name].items():
        for file in shared.glob(pattern):
            (tmp_path / place.format(file.name)).symlink_to(file)
    assert not re.search(r"\bnan\b", follow(ROOT / "docs" / name, NEEDS_AN_IMAGE))


def test_workspace_examples_are_valid():
    files = [path.read_text(encoding="utf-8") for path in ROOT.glob("workspaces/*/workspace.toml")]
    for text in [code for page in PAGES for _, code in blocks(page, "toml")] + files:
        config = Config.parse(tomli.loads(text))
        assert config.items or config.lines


def test_every_key_is_documented():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert not [
        key for kind in SECTIONS.values() for key in kind.model_fields if f"`{key}`" not in text
    ]


def prose(page):
    """Without blocks of code, whose comments look like headings."""
    return BLOCK.sub("", page.read_text("utf-8"))


def links(page):
    """The file and the anchor of each relative link or picture."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    broken = [
        f"{target.name}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_the_readme_links_to_every_page():
    readme, *others = PAGES
    assert {page.resolve() for page in others} <= {target for target, _ in links(readme)}
