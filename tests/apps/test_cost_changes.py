"""A batch of pull requests that was written from the vendors' rules, without sight of the code."""

import pytest
from comparing import compare, journal_of
from cost_changes import HARMLESS, RAISES

# The estimate counts bytes, so that a random id in a prompt costs the same in every run.
CANNOT_BE_SEEN = {"chat_slugs_become_uuids"}
# Another model, cap or number of requests always fails, whatever it costs with scripted replies.
FAIL_BY_DESIGN = {"embeddings_batched", "claude_same_price_upgrade", "claude_unreached_cap_raised"}


@pytest.mark.parametrize("name", RAISES)
def test_a_raised_bill_fails(name):
    assert (compare(*map(journal_of, RAISES[name]), 0.05) is None) == (name in CANNOT_BE_SEEN)


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_change_passes(name):
    assert bool(compare(*map(journal_of, HARMLESS[name]), 0.05)) == (name in FAIL_BY_DESIGN)
