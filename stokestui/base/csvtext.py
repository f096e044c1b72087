"""Records as CSV text."""

import csv
import io
from collections.abc import Mapping, Sequence


def csv_text(records: Sequence[Mapping[str, object]]) -> str:
    """A line for each record, under the keys of the first."""
    text = io.StringIO()
    writer = csv.DictWriter(text, records[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()
