from .files import read_grid as read_grid
from .files import read_lines as read_lines
from .files import read_model as read_model
from .files import read_profiles as read_profiles
from .files import write_profiles as write_profiles
from .models import write_model as write_model
from .pixels import write_pixel as write_pixel
