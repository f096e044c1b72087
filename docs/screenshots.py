"""Makes the README's screenshots from the demo: python docs/screenshots.py"""

import asyncio
import os
import tempfile
from pathlib import Path

from stokestui import Workspace
from stokestui.tui.app import Application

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


if __name__ == "__main__":
    os.environ.update(TERM="xterm-256color", COLORTERM="truecolor")
    with tempfile.TemporaryDirectory() as scratch:
        Workspace.create(scratch, "demo").run()
        asyncio.run(shoot(Path(scratch)))
