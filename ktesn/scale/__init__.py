"""Ways past a Gram matrix that does not fit in memory, all on the ordinary tiles.

Nothing is imported here, since each route needs its own heavy libraries.
"""
