"""Makes the README's pictures: python docs/screenshots.py

The screenshots are of the demo. The magnetogram needs the record of hmi.sharp_cea_720s for HARP 377
at 2011.02.15_02:00:00_TAI in ../shared/data/sharp, and is left as it is without that.
"""

import asyncio
import os
import tempfile
from pathlib import Path

from stokestui import Workspace, plot
from stokestui.tui.app import Application

SHARP = Path(__file__).resolve().parents[2] / "shared" / "data" / "sharp"
SHOTS = {
    "map": ["j", "j", "j", "enter", "m", "m", "m", "m", "m", *["right"] * 14, "down"],
    "residuals": ["escape", "end", "enter", "tab"],
}


async def shoot(folder: Path) -> None:
    async with (app := Application(folder)).run_test(size=(130, 38)) as pilot:
        for name, keys in SHOTS.items():
            for key in keys:
                await pilot.pause(0.5)
                await pilot.press(key)
            await pilot.pause(1)
            app.screen.query_one("#host").update(
                "stokestui  simulated data"
            )  # and not this machine
            await pilot.pause(0.2)
            picture = app.export_screenshot(title="stokestui", simplify=True)
            Path(__file__).with_name(f"{name}.svg").write_text(picture, encoding="utf-8")


def draw_magnetogram(record: Path) -> None:
    plot(
        record,
        Path(__file__).with_name("magnetogram.png"),
        box=((-6.6, 7), (-3.6, 4.9)),
        limits=2200,
        arrows=66,
        least_gauss=200,
        size=8,
        dpi=200,
        title="NOAA 11158, SDO/HMI",
        note="Data courtesy of NASA/SDO and the HMI science team",
    )


if __name__ == "__main__":
    for record in SHARP.glob("*.377.20110215_020000_TAI.Br.fits"):
        draw_magnetogram(record)
    os.environ.update(TERM="xterm-256color", COLORTERM="truecolor")
    with tempfile.TemporaryDirectory() as scratch:
        Workspace.create(scratch, "demo").run()
        asyncio.run(shoot(Path(scratch)))
