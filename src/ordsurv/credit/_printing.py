"""A credit result as a few lines and a table."""

from abc import ABC, abstractmethod
from html import escape

import pandas as pd


class Report(ABC):
    @abstractmethod
    def _overview(self) -> tuple[list[str], pd.DataFrame]:
        """The heading, whose first line is the title, and the table."""

    def __repr__(self) -> str:
        heading, table = self._overview()
        body = table.to_string(max_rows=30, min_rows=10, float_format="{:.4g}".format)
        return "\n".join([*heading, "", body])

    def _repr_html_(self) -> str:
        heading, table = self._overview()
        title, *facts = map(escape, heading)
        lines = "<br>".join([f"<strong>{title}</strong>", *facts])
        return (
            f"<div><p>{lines}</p>{table.to_html(max_rows=30, float_format='{:.4g}'.format)}</div>"
        )
