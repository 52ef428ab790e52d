import hashlib
import io
import json
import os
import random
import struct
import threading
import tracemalloc

import google_crc32c
import pytest

from clusterbench.datasets.example import envelope
from clusterbench.datasets.formats import FORMATS, CorruptRecord, read_lines, read_recordio, read_tfrecord

MAGIC = bytes.fromhex("0a23d7ce")


def part(flag, payload, length=None):
    return MAGIC + struct.pack("<I", flag << 29 | (length or len(payload))) + payload + bytes(-len(payload) % 4)


def written(name, records):
    stream = io.BytesIO()
    FORMATS[name].write(stream, records)
    return stream.getvalue()


def read(name, data, **options):
    return list(FORMATS[name].read(io.BytesIO(data), **options))


def through_a_pipe(name, data, **options):
    """Unbuffered and in dribs, so that reads come back short."""
    reading, writing = os.pipe()

    def write():
        with open(writing, "wb", buffering=0) as pipe:
            for start in range(0, len(data), 61):
                pipe.write(data[start : start + 61])

    threading.Thread(target=write, daemon=True).start()
    with open(reading, "rb", buffering=0) as pipe:
        return list(FORMATS[name].read(pipe, **options))


def random_records(seed):
    draw = random.Random(seed)
    pieces = [MAGIC, b"\0", b"\0\0\0\0", b"\r", draw.randbytes(1), draw.randbytes(40)]
    return [b"".join(draw.choices(pieces, k=draw.randrange(6))) for _ in range(draw.randrange(1, 6))]


def frame_starts(name, records):
    return [len(written(name, records[:count])) for count in range(len(records) + 1)]


def described(records):
    return [{"length": len(record), "sha256": hashlib.sha256(record).hexdigest()} for record in records]


@pytest.fixture
def vectors(test_data):
    expected = json.loads((test_data / "records/expected.json").read_text())
    assert len(expected) >= 10
    return [((test_data / "records" / name).read_bytes(), facts) for name, facts in expected.items()]


def test_the_readers_agree_with_other_writers(vectors):
    for data, facts in vectors:
        assert described(through_a_pipe(facts["format"], data)) == facts["records"]
        if facts["format"] == "recordio":
            as_sagemaker = facts.get("records_as_read_by_pipemodedataset", facts["records"])
            assert described(through_a_pipe("recordio", data, dialect="sagemaker")) == as_sagemaker


def test_the_writers_agree_with_other_writers(vectors):
    for data, facts in vectors:
        if not any(flag for flag, _ in facts.get("frames_cflag_length", [])):
            assert written(facts["format"], read(facts["format"], data)) == data


def test_an_example_has_the_bytes_that_tensorflow_gave_it(vectors):
    for data, facts in vectors:
        for record, example in zip(read(facts["format"], data), facts.get("examples", []), strict=False):
            before, after = envelope(128, example["label"])
            assert record == before + record[len(before) :][:128] + after
            assert hashlib.sha256(record[len(before) :][:128]).hexdigest() == example["data_sha256"]


@pytest.mark.parametrize("name", FORMATS)
def test_what_is_written_is_read_back(name):
    for seed in range(60):
        records = [record.replace(b"\n", b"") if name == "textline" else record for record in random_records(seed)]
        data = written(name, records)
        assert through_a_pipe(name, data + data) == records + records
        assert len(data) == sum(FORMATS[name].framed_bytes(len(record)) for record in records)
    large = [random.Random(0).randbytes(9_000_001).replace(b"\n", b"")]
    assert read(name, written(name, large)) == large


@pytest.mark.parametrize("name", ["recordio", "tfrecord"])
def test_every_truncation_is_reported_at_its_frame(name):
    for records in map(random_records, range(20)):
        data, starts = written(name, records), frame_starts(name, records)
        for end in set(range(len(data))).difference(starts):
            with pytest.raises(CorruptRecord, match=r"^byte \d+: truncated") as caught:
                read(name, data[:end])
            assert caught.value.offset == max(start for start in starts if start < end)


def test_every_flipped_bit_in_a_tfrecord_is_reported_at_its_frame():
    for seed in range(20):
        records = random_records(seed)
        data, starts = written("tfrecord", records), frame_starts("tfrecord", records)
        for place in range(len(data)):
            damaged = bytearray(data)
            damaged[place] ^= 1 << (place + seed) % 8
            with pytest.raises(CorruptRecord) as caught:
                read("tfrecord", damaged)
            assert caught.value.offset == max(start for start in starts if start <= place)


def test_a_mutated_recordio_stream_never_passes_for_the_original():
    for seed in range(2000):
        draw, records = random.Random(seed), random_records(seed)
        damaged = bytearray(written("recordio", records))
        place = draw.randrange(len(damaged))
        damaged[place] ^= draw.randrange(1, 256)
        try:
            assert read("recordio", damaged) != records  # it has no checksum, so a changed payload is legal
        except CorruptRecord as error:
            assert max(start for start in frame_starts("recordio", records) if start <= place) <= error.offset


def test_the_dialects_join_parts_differently():
    data = part(1, b"head") + part(2, b"") + part(3, b"end") + part(1, b"") + part(3, b"")
    assert read("recordio", data) == [b"head" + MAGIC + MAGIC + b"end", MAGIC]
    assert read("recordio", data, dialect="sagemaker") == [b"headend", b""]
    with pytest.raises(ValueError, match="choose from dmlc, sagemaker"):
        read("recordio", data, dialect="other")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (part(3, b"x"), "byte 12: a later part"),
        (part(2, b"x"), "byte 12: a later part"),
        (part(5, b"x"), "byte 12: unknown continuation flag 5"),
        (part(1, b"x") + part(0, b"y"), "byte 24: a record starts inside the multipart record at byte 12"),
        (part(1, b"x") + part(2, b"y"), "byte 12: truncated"),
        (part(0, b"x")[:-1] + b"!", "byte 12: the padding"),
        (b"not recordio", "byte 12: expected RecordIO's magic"),
    ],
)
def test_a_bad_sequence_of_frames_is_reported(data, message):
    with pytest.raises(CorruptRecord, match=message):
        read("recordio", part(0, b"fine") + data)


def test_only_so_many_bad_tfrecords_in_a_row_are_skipped():
    good = written("tfrecord", [b"good"])
    bad = good.replace(b"good", b"evil")
    assert read("tfrecord", bad + good + bad + good, max_skipped=1) == [b"good", b"good"]
    with pytest.raises(CorruptRecord, match="byte 40: the record fails"):
        read("tfrecord", good + bad + bad, max_skipped=1)
    with pytest.raises(CorruptRecord, match="byte 0: the TFRecord length"):
        read("tfrecord", b"\5" + good[1:], max_skipped=9)


def tfrecord_header(length):
    crc = google_crc32c.value(struct.pack("<Q", length))
    return struct.pack("<QI", length, ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


@pytest.mark.parametrize(
    ("reader", "data", "message"),
    [
        (read_recordio, part(0, b"few!", length=200_000_000), "truncated"),
        (read_recordio, part(0, b"few!", length=2**29 - 1), "over the limit"),
        (read_tfrecord, tfrecord_header(200_000_000), "truncated"),
        (read_tfrecord, tfrecord_header(2**63), "over the limit"),
    ],
)
def test_a_false_length_costs_no_memory(reader, data, message):
    tracemalloc.start()
    try:
        with pytest.raises(CorruptRecord, match=message):
            list(reader(io.BufferedReader(io.BytesIO(data))))
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


def test_an_endless_record_stops_at_the_limit():
    with pytest.raises(CorruptRecord, match="over the limit of 100;"):
        read("recordio", part(1, b"") + part(2, b"") * 1000, max_record_bytes=100)
    with open("/dev/zero", "rb") as zeros, pytest.raises(CorruptRecord, match=r"byte 0: .* over the limit"):
        next(read_lines(zeros, max_record_bytes=100))


def test_lines_lose_only_their_newline():
    assert read("textline", b"one\r\n\nlast") == [b"one\r", b"", b"last"]
    with pytest.raises(ValueError, match="newline"):
        written("textline", [b"two\nlines"])
