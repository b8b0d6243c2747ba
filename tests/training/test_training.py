from dataclasses import astuple

import numpy as np
import pytest
from facade_photos import query_photo, reference_photo

import garosu
from garosu.search.cascade import Verdict
from garosu.search.confidence import Calibration
from garosu.search.pooling import Standing
from garosu.search.segment import Key
from garosu.training import paper_fitting
from garosu.training.calibration import Case, fit
from garosu.training.fitting import train


def test_training_is_seeded_skips_a_bad_file_and_gives_tables_that_recognise(tmp_path):
    photos = tmp_path / "photos"
    photos.mkdir()
    for seed in range(10):
        (photos / f"{seed}.jpg").write_bytes(reference_photo(200 + seed))
    (photos / "broken.jpg").write_bytes(b"not an image")
    (tables, skipped), (again, _), (other, _) = (train([photos], seed) for seed in (1, 1, 2))
    assert tables.to_bytes() == again.to_bytes() != other.to_bytes()
    assert [error.source for error in skipped] == [str(photos / "broken.jpg")]

    (tmp_path / "own.npz").write_bytes(tables.to_bytes())
    database = garosu.create(tmp_path / "db", "fast", tables=tmp_path / "own.npz")
    database.add(garosu.Capture(reference_photo(seed), f"b{seed}") for seed in range(4))
    assert database.recognize(query_photo(2)).building_id == "b2"
    assert database.info().fingerprint != garosu.create(tmp_path / "shipped", "fast").info().fingerprint


def test_the_papers_tables_are_fitted_and_recognise(tmp_path):
    for seed in range(10):
        (tmp_path / f"{seed}.jpg").write_bytes(reference_photo(200 + seed))
    tables, _ = paper_fitting.train([tmp_path])
    # A strong peak is found again more often than a weak one, and a near code says more than a far one.
    assert tables.peak_relevance[1, -6:].mean() > 1.2 * tables.peak_relevance[1, :3].mean()
    assert (tables.distance_weights[:, 2] > 2 * tables.distance_weights[:, 20]).all()

    (tmp_path / "own.npz").write_bytes(tables.to_bytes())
    database = garosu.create(tmp_path / "db", "paper", tables=tmp_path / "own.npz")
    database.add(garosu.Capture(reference_photo(seed), f"b{seed}") for seed in range(3))
    assert database.recognize(query_photo(2)).building_id == "b2"
    with pytest.raises(garosu.InputError, match="is not a file of tables"):
        garosu.create(tmp_path / "other", "fast", tables=tmp_path / "own.npz")


def test_too_few_photos_are_refused(tmp_path):
    (tmp_path / "one.jpg").write_bytes(reference_photo(0))
    with pytest.raises(garosu.InputError, match="at least 10"):
        train([tmp_path])


def test_calibration_recovers_planted_weights():
    rng, planted = np.random.default_rng(0), Calibration(3, 2, 1, 2, 0, 0, 0.5, 0.7, 1.5, 1, -1, 4)
    cues = rng.uniform(0, 2, (20_000, 14))
    standings = [Standing(Key("a", "", 0), None, 0, 0)]
    cases = [
        Case(
            None,
            True,
            "a" if rng.random() < chance else "b",
            [Verdict(standings, standings, row, 0, False, "geometry", None, {}, None)],
        )
        for row, chance in zip(cues, planted.confidence(cues), strict=True)
    ]
    assert astuple(
        fit(cases, ["geometry"], Calibration(1, 1, 1, 1, 0, 0, 1, 1, 1, 1, 1, 1))
    ) == pytest.approx(astuple(planted), rel=0.15, abs=0.2)
