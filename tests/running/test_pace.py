"""The kit stops waiting for a step that a full pool cannot start, and for no other."""

from pytest_flowbudget._kinds.steps.pace import Pace


def with_in_flight(pace, most):
    for in_flight in range(1, most + 1):
        pace.note_start(0, in_flight, follows_a_release=False)
    return pace


def test_a_pool_is_full_only_at_the_size_that_it_has_shown():
    pace = with_in_flight(Pace(), 4)
    assert not pace.is_full(4)

    pace.note_full(4)
    assert [pace.is_full(in_flight) for in_flight in (3, 4, 5)] == [False, True, False]


def test_a_slow_start_is_not_taken_for_a_smaller_pool_for_good():
    pace = with_in_flight(Pace(), 3)
    pace.note_full(3)
    with_in_flight(pace, 4).note_full(3)

    assert not pace.is_full(3)
