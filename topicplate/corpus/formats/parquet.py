"""Parquet files."""

from collections.abc import Iterator

import pandas as pd
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from topicplate.corpus.counting import require_table_fits
from topicplate.errors import require_extra
from topicplate.files import Source, require_modest_expansion

STEP = 256  # rows unpacked between checks of their size


def parquet_frames(source: Source, size: int | None) -> Iterator[pd.DataFrame]:
    require_extra("reading Parquet", "parquet", "pyarrow")

    def frame(table: pa.Table, start: int) -> pd.DataFrame:
        # An integer id with gaps must not become 7.0, and a saved index is a column like any other.
        rows = table.to_pandas(ignore_metadata=True, integer_object_nulls=True)
        return rows.set_axis(range(start + 1, start + 1 + len(rows)))

    with source.open_as("Parquet") as file:
        parquet = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        facts = parquet.metadata
        require_table_fits(facts.num_rows, 0, source)
        declared = sum(facts.row_group(i).total_byte_size for i in range(facts.num_row_groups))
        require_modest_expansion(source, source.size, max(declared, 8 * facts.num_rows))
        pending, num_read, num_given, unpacked = [], 0, 0, 0
        for batch in parquet.iter_batches(min(size or STEP, STEP), use_threads=False):
            unpacked += batch.nbytes  # a repeated text is stored, and declared, only once
            require_modest_expansion(source, source.size, unpacked)
            pending.append(batch)
            num_read += len(batch)
            if size and num_read - num_given >= size:
                table = pa.Table.from_batches(pending)
                yield frame(table[:size], num_given)
                pending, num_given = table[size:].to_batches(), num_given + size
        if num_read > num_given:
            yield frame(pa.Table.from_batches(pending), num_given)
