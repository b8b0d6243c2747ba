from dataclasses import replace

import pytest
from facade_photos import query_photo
from store.street import FRONT, building, panorama, site

import garosu
from garosu.evaluation.variants import VariantDatabase, extract_views
from garosu.profiles import PaperOptions

PS = PaperOptions(selection="peak_and_scale")
VARIANTS = [
    PaperOptions(),
    PaperOptions(plus_plus=True),
    PaperOptions(selection="on_buildings", mask_reach_px=1),
    PaperOptions(selection="all"),
    replace(PS, tau=None, shortlist=None),
]


@pytest.fixture(scope="module")
def views():
    return extract_views(panorama(), [building("front"), building("opposite")], VARIANTS)


@pytest.fixture
def front(photo_files):
    return photo_files / f"query-{FRONT}.jpg"


def test_the_default_variant_is_the_paper_profile(views, front, db_path):
    variant = VariantDatabase(views, PaperOptions())
    with garosu.create(db_path, "paper") as database:
        database.import_site(site("front", "opposite"))
        database.add(panorama())
        # A variant has no depths, and so outlines its building another way.
        ours, theirs = variant.recognize(front), database.recognize(query_photo(FRONT))
        assert replace(ours, buildings=()) == replace(theirs, buildings=())
        assert variant.views_of("front") == database.views_of("front")


@pytest.mark.parametrize("options", VARIANTS[1:], ids=lambda options: options.selection)
def test_every_variant_ranks_a_right_view_first(views, front, options):
    variant = VariantDatabase(views, options)
    assert variant.recognize(front).views[0] in variant.views_of("front")


def test_tau_removes_views_but_leaves_the_ground_truth(views):
    every, some, few = (VariantDatabase(views, replace(PS, tau=tau)) for tau in (None, 0.1, 0.5))
    assert 36 == every.kept_views > some.kept_views > few.kept_views > 0
    assert every.views_of("front") == few.views_of("front")
    # East and west there is only sky.
    assert {view.index % 12 for view in views if not view.shares} >= {3, 9}
    assert set(some.stack.descriptors_by_building()) == {"front", "opposite"}


def test_all_keeps_every_keypoint_and_the_shortlist_limits_what_is_matched(views, front):
    most = [VariantDatabase(views, o).stack.parts[0].segment.columns["point_counts"].max() for o in VARIANTS]
    assert most[:3] == [300] * 3
    assert most[3] > 300
    assert len(VariantDatabase(views, replace(PS, shortlist=2)).recognize(front).views) == 2


def test_a_variant_that_was_not_extracted_is_refused(views):
    with pytest.raises(garosu.InputError, match="not among the variants"):
        VariantDatabase(views, PaperOptions(mask_reach_px=5))
