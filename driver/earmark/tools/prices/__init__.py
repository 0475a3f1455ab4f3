"""Load closes from CSV files as people save them: all of them, or none."""

from earmark.tools.extras import needs_extra

with needs_extra("prices"):
    from earmark.tools.prices.files import Options, PriceFile
    from earmark.tools.prices.loading import Loaded, load

__all__ = ["Loaded", "Options", "PriceFile", "load"]
