import pytest
from facade_photos import query_photo
from store.checks import photo
from store.street import FRONT, OPPOSITE, panorama, site

import garosu


@pytest.fixture
def paper(db_path):
    with garosu.create(db_path, "paper") as database:
        database.import_site(site())
        database.add([panorama(), photo(3), photo(4)])
        yield database


def test_it_names_buildings_from_panoramas_and_photos_but_not_a_stranger(paper):
    answers = [paper.recognize(query_photo(seed)) for seed in (FRONT, OPPOSITE, 3, 5)]
    assert [answer.building_id for answer in answers] == ["front", "opposite", "b3", None]
    assert answers[0].views[0] in paper.views_of("front")
    paper.remove_building("front")
    assert paper.recognize(query_photo(FRONT)).building_id is None


def test_an_export_answers_the_same(paper, tmp_path):
    paper.export(tmp_path / "all.zip")
    garosu.import_database(tmp_path / "all.zip", tmp_path / "copy")
    with garosu.open(tmp_path / "copy") as copy:
        assert copy.info().fingerprint == paper.info().fingerprint
        assert copy.recognize(query_photo(FRONT)) == paper.recognize(query_photo(FRONT))


def test_a_reindex_to_another_profile_and_back_changes_no_answer(paper):
    before = paper.recognize(query_photo(3))
    paper.reindex("fast")
    between = paper.recognize(query_photo(3))
    assert (paper.info().profile, between.building_id) == ("fast", "b3")
    paper.reindex("paper")
    assert paper.recognize(query_photo(3)) == before != between
