"""The bytes of a `tf.train.Example` with the features `data` and `labels`, made without TensorFlow."""

from functools import lru_cache


@lru_cache(maxsize=4096)
def envelope(data_bytes: int, label: int) -> tuple[bytes, bytes]:
    """Return the bytes before and after the raw data, exactly as TensorFlow's deterministic serialisation has them."""
    bytes_list = _field(1, _field(1, b"", data_bytes), data_bytes)
    data = _field(1, _field(1, b"data") + _field(2, bytes_list, data_bytes), data_bytes)
    int64_list = _field(3, _field(1, _varint(label)))
    labels = _field(1, _field(1, b"labels") + _field(2, int64_list))
    return _field(1, data, data_bytes + len(labels)), labels


def _field(number: int, start: bytes, bytes_to_come: int = 0) -> bytes:
    """Encode a length-delimited protobuf field, except for its last `bytes_to_come`, which the caller appends."""
    return bytes([number << 3 | 2]) + _varint(len(start) + bytes_to_come) + start


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)
