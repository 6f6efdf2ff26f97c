"""Writes a table twice: Parquet holds it exactly, and CSV is for people and spreadsheets."""

import codecs
import json
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from featsweep.store.folder import replacing

_ROWS_PER_GROUP = 1 << 16


def write_table(folder: Path, name: str, table: pa.Table) -> None:
    # Page breaks follow the chunks, so one chunk a row group makes equal tables equal files.
    starts = range(0, table.num_rows, _ROWS_PER_GROUP)
    groups = (table.slice(start, _ROWS_PER_GROUP).combine_chunks() for start in starts)
    write_parquet(folder, name, table.schema, groups)
    with replacing(folder / f"{name}.csv") as draft, draft.open("wb") as file:
        file.write(codecs.BOM_UTF8)  # Without it, Excel misreads names beyond ASCII.
        columns = [_for_spreadsheets(column) for column in table.columns]
        rows = pa.table(columns, names=table.column_names)
        with pyarrow.csv.CSVWriter(file, rows.schema) as writer:
            # Older versions of pyarrow repeat the header for an empty batch.
            for batch in filter(len, rows.to_batches()):
                writer.write_batch(batch)


def write_parquet(folder: Path, name: str, schema: pa.Schema, parts: Iterable[pa.Table]) -> None:
    with (
        replacing(folder / f"{name}.parquet") as draft,
        draft.open("wb") as file,
        pq.ParquetWriter(file, schema, compression="zstd") as writer,
    ):
        for part in parts:
            writer.write_table(part)


def read_table(folder: Path, name: str) -> pa.Table:
    with (folder / f"{name}.parquet").open("rb") as file:
        return pq.ParquetFile(file).read()


def to_bytes(table: pa.Table) -> bytes:
    """A table as the journal keeps it."""
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def from_bytes(data: bytes) -> pa.Table:
    return pa.ipc.open_stream(data).read_all()


def _for_spreadsheets(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    if pa.types.is_list(column.type):
        lists = column.to_pylist()
        texts = [None if row is None else json.dumps(row, ensure_ascii=False) for row in lists]
        return pa.array(texts, pa.string())
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        # A spreadsheet runs a cell that starts like a formula, quoted or not.
        return pc.replace_substring_regex(column, r"^(\s*[=+\-@]|[\t\r])", r"'\1")
    return column
