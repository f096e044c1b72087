"""The tests run side by side, so they start as our own processes do."""

from stokestui.base.startup import hasten

hasten()
