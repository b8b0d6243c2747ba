"""Databases and exports as earlier versions wrote them. They are also the extractor's golden images."""

import tarfile
from pathlib import Path

import numpy as np
import pytest

import garosu
from garosu.features.extractor import EXTRACTOR_VERSION
from garosu.search.matching import mutual_matches
from garosu.search.scoring import learned_scores, patch_scores
from garosu.store.codec import FORMAT_VERSION
from garosu.store.folder import Folder

HERE = Path(__file__).parent


def unpacked(sample, folder):
    with tarfile.open(sample) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("sample", sorted(HERE.glob("*.tar.xz")), ids=lambda path: path.name)
@pytest.mark.parametrize("kind", ["database", "export"])
def test_every_stored_format_opens_whole(sample, kind, tmp_path):
    location = unpacked(sample, tmp_path) / "db"
    if kind == "export":
        garosu.import_database(tmp_path / "export.zip", location := tmp_path / "imported")
    database = garosu.open(location)
    if database.info().needs_reindex:
        database.reindex()

    panorama, photo = (info.record for info in database.captures())
    assert (panorama.id, panorama.collection) == ("panorama", "drive")
    assert (panorama.pose.heading_deg, panorama.correction.heading_deg) == (2, 0)
    assert (photo.id, photo.captured_at.year) == ("photo", 2026)
    assert [(b.id, b.removed, b.descriptors > 0, b.attributes.get("name")) for b in database.buildings()] == [
        ("gone", True, False, None),
        ("north", False, True, "North house"),
        ("photographed", False, True, None),
    ]
    assert database.recognize(Folder(location).read_file(photo.image)).building_id == "photographed"


def test_the_extractor_gives_the_codes_that_its_version_stands_for(tmp_path):
    """If this fails, raise EXTRACTOR_VERSION and run make_sample.py. Only rounding may differ."""
    sample = HERE / f"format-{FORMAT_VERSION}-extractor-{EXTRACTOR_VERSION}.tar.xz"
    location = unpacked(sample, tmp_path) / "db"

    def descriptors():
        return [d for put in Folder(location).index().captures.puts() for d in put.descriptors]

    golden = descriptors()
    garosu.open(location).reindex()
    assert len(golden) > 2
    for old, new in zip(golden, descriptors(), strict=True):
        assert (old.building_id, old.view) == (new.building_id, new.view)
        here, there, _ = mutual_matches(old.local.codes, new.local.codes, 12).T
        assert len(here) > 0.9 * len(old.depths)
        assert np.median(np.abs(old.local.points[here].astype(int) - new.local.points[there])) <= 2
        assert len(np.intersect1d(old.words.words, new.words.words)) > 0.85 * len(old.words.words)
        # Of 1.25. Each processor rounds int8 in its own way, and signs amplify that.
        assert learned_scores(old.learned, new.learned[None], np.arange(1))[0] > 0.8
        assert (
            patch_scores(old.patches, np.full(96, 1 / 96, np.float32), new.patches[None], np.arange(1))[0]
            > 0.6
        )
