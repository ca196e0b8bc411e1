"""RocksDB, set up for small point reads in bounded memory."""

from collections.abc import Iterable

from rocksdict import (
    AccessType,
    BlockBasedOptions,
    Cache,
    DBCompressionType,
    Options,
    Rdict,
    WriteBatch,
)

_CACHE_BYTES = 32 << 20
_BUFFER_BYTES = 16 << 20


def _options() -> Options:
    tables = BlockBasedOptions()
    tables.set_block_cache(Cache(_CACHE_BYTES))
    tables.set_bloom_filter(10, False)  # each new post is two reads that find nothing
    chosen = Options(raw_mode=True)
    chosen.create_if_missing(True)
    chosen.set_block_based_table_factory(tables)
    chosen.set_write_buffer_size(_BUFFER_BYTES)
    chosen.set_compression_type(DBCompressionType.lz4())
    chosen.set_keep_log_file_num(2)
    return chosen


def open_database(folder: str, expiry: int | None = None) -> Rdict:
    """With an expiry, in seconds, compaction drops the values that are older."""
    access = AccessType.with_ttl(expiry) if expiry else AccessType.read_write()
    return Rdict(folder, _options(), access_type=access)


def write(database: Rdict, changes: Iterable[tuple[bytes, bytes | None]]) -> None:
    """Apply all the changes or none. None deletes a key."""
    batch = WriteBatch(raw_mode=True)
    for key, value in changes:
        if value is None:
            batch.delete(key)
        else:
            batch.put(key, value)
    database.write(batch)
