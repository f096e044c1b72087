import os
import sys

from stokestui.base.startup import hasten


def main() -> None:
    hasten()
    from stokestui.jobs.runner import Runner

    os.nice(5)  # observatory machines are shared
    Runner(*sys.argv[1:]).run()


main()
