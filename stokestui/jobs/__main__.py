import os
import sys

from stokestui.base.startup import hasten

if __name__ == "__main__":
    hasten()
    from stokestui.jobs.runner import Runner  # only now, so that its imports are hastened

    os.nice(5)  # observatory machines are shared
    Runner(*sys.argv[1:]).run()
