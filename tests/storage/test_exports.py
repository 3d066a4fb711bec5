import pytest
import zarr
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


def test_since_and_until_bound_both_exports(uema, tmp_path):
    uema.live("a", 200)
    uema(
        "export", "a", tmp_path / "a.zarr", "--tensorboard", tmp_path, "--since=100", "--until=200"
    )
    assert zarr.open_group(tmp_path / "a.zarr")["tick"][:].tolist() == list(range(100, 200))
    points = EventAccumulator(str(tmp_path / "a")).Reload().Tensors("loss")
    assert [point.step for point in points] == [100, 150]


@pytest.mark.parametrize("bounds", [["--until=0"], ["--since=9", "--until=9"], ["--since=61"]])
def test_an_empty_range_is_refused(uema, tmp_path, bounds):
    uema.live("a", 60)
    for target in ([tmp_path / "a.zarr"], ["--tensorboard", tmp_path / "runs"]):
        assert "no tick in that range" in uema.refused("export", "a", *target, *bounds)
    assert list(tmp_path.iterdir()) == [uema.path]
