"""What is known of two sets of maps once they lie on the same pixels."""

from typing import NamedTuple

from stokestui.data.maps import Maps


class Alignment(NamedTuple):
    """How maps were reprojected. The corrections make the result's pointing the reference's."""

    on_reference: bool  # whether the pixels are the reference's, or the result's
    pixel_arcsec: float
    offset_west_arcsec: float  # at the centre of the overlap
    offset_north_arcsec: float
    stretch_x_percent: float  # along the axes of the finer image
    stretch_y_percent: float
    roll_degrees: float  # counter-clockwise
    blur_arcsec: float  # FWHM of the Gaussian that the finer maps were smoothed with
    overlap_percent: float  # of the smaller frame
    correlation: float  # of the line-of-sight flux


class Matched(NamedTuple):
    result: Maps
    reference: Maps
    alignment: Alignment | None = None  # None if they match pixel for pixel
