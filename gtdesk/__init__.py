"""GT Desk runs, watches and repairs the background tasks of Grafioschtrader."""

import atexit
import gc

# In each of our processes, Python would search the growing modules for garbage again and again,
# and once more at exit. That took a quarter of a short command's time.
gc.set_threshold(200_000)
atexit.register(gc.freeze)
