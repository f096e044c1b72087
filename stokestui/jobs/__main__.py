import os
import sys

from stokestui.jobs.runner import Runner
from stokestui.startup import hasten

hasten()
os.nice(5)  # observatory machines are shared
Runner(*sys.argv[1:]).run()
