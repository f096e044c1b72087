"""The Harvard-Smithsonian Reference Atmosphere (HSRA) of Gingerich et al. (1971)."""

import numpy as np

LOG_TAU = np.arange(-40, 15) / 10  # at 5000 Å

# In K, a decade of optical depth to a row.
TEMPERATURE = np.array([
    4170, 4175, 4190, 4205, 4225, 4250, 4280, 4305, 4330, 4355,
    4380, 4405, 4430, 4460, 4490, 4525, 4550, 4575, 4600, 4630,
    4660, 4690, 4720, 4750, 4790, 4840, 4895, 4950, 5010, 5080,
    5160, 5240, 5330, 5430, 5540, 5650, 5765, 5890, 6035, 6200,
    6390, 6610, 6860, 7141, 7440, 7750, 8030, 8290, 8520, 8710,
    8880, 9050, 9220, 9390, 9560,
], float)  # fmt: skip
