import pytest

from garosu.store import ingest


@pytest.fixture
def small_commits(monkeypatch):
    """So that a handful of captures make several commits."""
    monkeypatch.setattr(ingest, "_MOST_PER_COMMIT", 2)
