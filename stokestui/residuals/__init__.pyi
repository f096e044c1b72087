from .distributions import FiniteMixture as FiniteMixture
from .distributions import Gaussian as Gaussian
from .distributions import Laplace as Laplace
from .distributions import LognormalMixture as LognormalMixture
from .report import fit as fit
from .sources.analysis import fit_comparison as fit_comparison
from .sources.analysis import fit_file as fit_file
from .sources.analysis import fit_spectra as fit_spectra
