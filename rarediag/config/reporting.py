"""The keys of `report`."""

from rarediag.config.common import out_key
from rarediag.config.keys import Keys, key
from rarediag.config.ranges import PATH


class ReportSettings(Keys):
    run: str | None = key(None, "the folder of a run, a sweep or a fit", PATH)
    out: str | None = out_key("by default that same folder, whose earlier report is rebuilt")
