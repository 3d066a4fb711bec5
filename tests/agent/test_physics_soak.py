from tests.tools.physics_soak import PhysicsSoak


def test_the_crib_bears_rough_treatment_at_the_age_of_fastest_growth():
    soak = PhysicsSoak(ticks=60)
    soak.run(months=1)
    for found in soak.found.values():
        assert found.ticks and not found.faults and not found.failures
        assert found.body_m_per_s < 10 and found.self_mm < 20
    for name in ("asleep, 4 months/h", "asleep, 100 months/h"):
        assert soak.found[name].body_m_per_s < 0.1 and not soak.found[name].painful_ticks
