"""Which of two columns of degrees is the latitude, judged by where people live."""

# South, north, west and east edges, generously drawn. Beyond 90 degrees east or west a longitude
# cannot be mistaken for a latitude, so the boxes stop there.
_INHABITED = (
    (7, 63, -90, -52),  # North America and the Caribbean
    (-20, 13, -92, -34),  # South America
    (-35, -20, -72, -39),
    (-56, -35, -76, -56),
    (59, 78, -70, -13),  # Greenland and Iceland
    (35, 72, -11, 90),  # Europe, and northern Asia
    (77, 80, 10, 20),  # Svalbard
    (14, 40, -32, -13),  # the Atlantic islands
    (12, 35, -18, 60),  # northern Africa, and the Middle East
    (4, 12, -17, 52),
    (-35, 4, 6, 46),  # central and southern Africa
    (-26, -3, 43, 64),  # the Indian Ocean's islands
    (23, 35, 60, 90),  # southern Asia
    (-1, 23, 68, 90),
)


def is_inhabited(lat: float, lon: float) -> bool:
    """Whether there could be homes at this point.

    >>> is_inhabited(48.9, 2.4), is_inhabited(2.4, 48.9)
    (True, False)
    """
    if abs(lon) > 90:
        return abs(lat) < 75 and abs(lon) <= 360
    return any(s <= lat <= n and w <= lon <= e for s, n, w, e in _INHABITED)


def is_swapped(lat: float, lon: float) -> bool:
    """Whether a point makes sense only the other way round."""
    return is_inhabited(lon, lat) and not is_inhabited(lat, lon)
