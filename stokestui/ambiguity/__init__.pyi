from .resolving import Method as Method
from .resolving import resolve as resolve
