import io
import tracemalloc

import numpy as np
import pytest
import zarr

from tests.support.shell import flip_bit
from uema.storage import checkpoints, files, segments
from uema.storage.errors import DamagedFileError, MissingEpisodesError
from uema.storage.recording import CHECKSUM, CHECKSUM_COLUMN, Recording
from uema.storage.records import FileRecord, StoredColumn

LAYOUT = {
    "tick": StoredColumn((), "int64", (), "always", 1800),
    "eye": StoredColumn((40, 25), "uint8", ("height", "width"), "always", 7),
    "still": StoredColumn((2,), "float16", ("site",), "always", 16),
    "toys": StoredColumn((0, 3), "float32", ("toy", "axis"), "truth", 1800),
    CHECKSUM: CHECKSUM_COLUMN,
}


def row(tick):
    eye = np.random.default_rng(tick).integers(0, 256, (40, 25), np.uint8)
    return {"tick": tick, "eye": eye, "still": np.zeros(2), "toys": np.zeros((0, 3))}


def record(folder, cuts, length, cache_bytes=10**8):
    recording = Recording(LAYOUT, [], lambda file: folder / file.name, 0, cache_bytes)
    sealed = []
    for tick in range(length):
        recording.append(row(tick))
        if tick + 1 in cuts:
            rows = recording.unsealed()
            content = segments.encode(rows, LAYOUT, "tick")
            name = files.write_named_by_content(folder, content, segments.SUFFIX)
            start = int(rows["tick"][0])
            sealed.append(FileRecord("life", 1, name, "episodes", len(content), start, tick + 1))
            recording.seal(sealed[-1])
    return recording, sealed


@pytest.mark.parametrize("cache_bytes", [0, 20_000, 10**8])
def test_any_window_reads_the_same_whatever_is_sealed_or_cached(tmp_path, cache_bytes):
    recording, _ = record(tmp_path, {1, 20, 55}, 70, cache_bytes)
    eyes = np.stack([row(tick)["eye"] for tick in range(70)])
    for start, stop in np.sort(np.random.default_rng(0).integers(0, 71, (100, 2))):
        rows = recording.read(list(LAYOUT), start, stop)
        assert rows["tick"].tolist() == list(range(start, stop))
        assert np.array_equal(rows["eye"], eyes[start:stop])
        assert rows["toys"].shape == (stop - start, 0, 3)
        rows["eye"][:] = 0  # A reader's scribbles must not reach the cache.


def test_the_cache_is_bounded(tmp_path):
    recording, _ = record(tmp_path, {1500}, 1500, cache_bytes=100_000)
    tracemalloc.start()
    for start in range(0, 1500, 10):
        recording.read(["eye"], start, start + 10)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 500_000  # of 1,500,000 bytes that were read


def test_reading_old_ticks_leaves_the_recent_ones_cached(tmp_path):
    recording, [_, recent] = record(tmp_path, {280, 301}, 301, cache_bytes=50_000)
    expected = recording.read(["eye"], 280, 301)["eye"]
    recording.read(["eye"], 0, 280)
    (tmp_path / recent.name).unlink()
    assert np.array_equal(recording.read(["eye"], 280, 301)["eye"], expected)


def test_a_chunk_that_is_listed_under_another_s_name_is_never_returned(tmp_path):
    _, [file] = record(tmp_path, {14}, 14)
    path = tmp_path / file.name
    path.write_bytes(b"eye/c/0/0/0".join(path.read_bytes().rsplit(b"eye/c/1/0/0", 1)))
    with pytest.raises(DamagedFileError, match="listed twice"):
        segments.SegmentReader(path)


def test_zarr_reads_a_segment_as_we_do(tmp_path):
    recording, [file] = record(tmp_path, {30}, 30)
    with zarr.storage.ZipStore(tmp_path / file.name) as store:
        group = zarr.open_group(store, mode="r")
        for name, rows in recording.read(list(LAYOUT), 0, 30).items():
            assert np.array_equal(group[name][...], rows)


def test_a_bit_that_flips_after_the_first_read_is_never_returned(tmp_path):
    recording, [file] = record(tmp_path, {3}, 3, cache_bytes=0)
    path, caught = tmp_path / file.name, 0
    good = {name: rows.tobytes() for name, rows in recording.read(list(LAYOUT), 0, 3).items()}
    for position in range(0, file.size, 5):
        flip_bit(path, position)
        try:
            rows = recording.read(list(LAYOUT), 0, 3)
            assert {name: values.tobytes() for name, values in rows.items()} == good
        except DamagedFileError:
            caught += 1
        flip_bit(path, position)
    assert caught > 500


def test_dropped_ticks_are_not_kept_and_absent_ones_cannot_be_read(tmp_path):
    _, sealed = record(tmp_path, {10, 20, 30}, 30)
    recording = Recording(LAYOUT, [sealed[0], sealed[2]], lambda file: tmp_path / file.name, 30)
    assert recording.absent() == [(10, 20)]
    recording.drop(recording.absent())
    assert (recording.kept(), recording.absent()) == ([(0, 10), (20, 30)], [])
    with pytest.raises(MissingEpisodesError, match="tick 10"):
        recording.read(["tick"], 5, 25)
    with pytest.raises(IndexError):
        recording.read(["tick"], 25, 31)


def test_a_row_of_the_wrong_shape_is_refused_and_not_broadcast():
    with pytest.raises(ValueError, match="still has shape"):
        Recording(LAYOUT).append(row(0) | {"still": 1.0})


def test_a_checkpoint_keeps_scalars_and_strided_arrays(tmp_path):
    state = {
        "a/scalar": np.array(2**63 + 5, np.uint64),
        "a/transposed": np.arange(6.0).reshape(2, 3).T,
        "b/empty": np.zeros((0, 4), bool),
    }
    name = files.write_named_by_content(tmp_path, checkpoints.encode(state, {"k": 1}), ".x")
    loaded, context = checkpoints.load(tmp_path / name)
    assert context == {"k": 1}
    assert all(np.array_equal(loaded[key], state[key]) for key in state)
    assert checkpoints.digest(loaded) == checkpoints.digest(state)
    reshaped = state | {"a/transposed": state["a/transposed"].reshape(6)}
    assert checkpoints.digest(reshaped) != checkpoints.digest(state)


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "file").write_bytes(b"old")
    with pytest.raises(io.UnsupportedOperation), files.replacing(tmp_path / "file") as file:
        file.write(b"new")
        file.read()
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("file", b"old")]
