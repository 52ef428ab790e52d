"""The bytes of a `tf.train.Example` with the features `data` and `labels`, made without TensorFlow."""

from functools import lru_cache


@lru_cache(maxsize=4096)
def envelope(data_bytes: int, label: int) -> tuple[bytes, bytes]:
    """What stands before and after the raw data. It equals TensorFlow's deterministic serialisation."""
    bytes_list = _open(1, _open(1, b"", data_bytes), data_bytes)
    data = _open(1, _open(1, b"data") + _open(2, bytes_list, data_bytes), data_bytes)
    int64_list = _open(3, _open(1, _varint(label)))
    labels = _open(1, _open(1, b"labels") + _open(2, int64_list))
    return _open(1, data, data_bytes + len(labels)), labels


def _open(field: int, start: bytes, bytes_to_come: int = 0) -> bytes:
    """The beginning of a length-delimited protobuf field."""
    return bytes([field << 3 | 2]) + _varint(len(start) + bytes_to_come) + start


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)
