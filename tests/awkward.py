"""The same dates and frames in the many forms that users hold them."""

import pandas as pd
import polars as pl
import pyarrow as pa


def _each_date_column(change):
    def apply(frame):
        names = frame.select_dtypes("datetime").columns
        return frame.assign(**{name: change(frame[name]) for name in names})

    return apply


_in_tokyo = _each_date_column(lambda x: x.dt.tz_localize("Asia/Tokyo"))
_as_dates = _each_date_column(lambda x: x.dt.date)
_as_text = _each_date_column(lambda x: x.dt.strftime("%Y-%m-%d"))
_late = pd.Timedelta(hours=23)

FORMS = {
    "repeated index": lambda x: x.set_axis([0] * len(x)),
    "seconds": _each_date_column(lambda x: x.dt.as_unit("s") + _late),
    "date objects": _as_dates,
    "text": _as_text,
    "text with offsets": _each_date_column(lambda x: x.dt.strftime("%Y-%m-%dT23:30:00-05:00")),
    "compact text": _each_date_column(lambda x: x.dt.strftime("%Y%m%d")),
    "slashed text": _each_date_column(lambda x: x.map("{0.year}/{0.month}/{0.day}".format)),
    "zone": _in_tokyo,
    "western zone": _each_date_column(lambda x: (x + _late).dt.tz_localize("America/Lima")),
    "zoned objects": lambda x: _in_tokyo(x).astype(object),
    "categorical": lambda x: x.astype("category"),
    "nullable": lambda x: _as_text(x).convert_dtypes(),
    "arrow dtypes": lambda x: x.convert_dtypes(dtype_backend="pyarrow"),
    "arrow dates": lambda x: pa.table(_as_dates(x)).to_pandas(types_mapper=pd.ArrowDtype),
    "arrow zone": lambda x: pa.table(_in_tokyo(x)).to_pandas(types_mapper=pd.ArrowDtype),
    "arrow table": lambda x: pa.table(_in_tokyo(x)),
    "polars": lambda x: pl.from_pandas(_as_dates(x)),
    "polars zone": lambda x: pl.from_pandas(_in_tokyo(x)),
    "dict": lambda x: {name: column.tolist() for name, column in x.items()},
}
