import threading
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from facade_photos import query_photo, reference_photo, seen_from

import garosu
from garosu import Capture, Position
from garosu.captures.images import open_picture
from garosu.features.descriptor import FRONTAL_VIEW
from garosu.features.extractor import Extractor
from garosu.features.looks import frontal_look
from garosu.features.tables import Tables
from garosu.profiles import PROFILES
from garosu.search.inquiry import Inquiry
from garosu.search.pooling import OWN_SCALE
from garosu.search.protocols import Area
from garosu.search.stack import Stack
from garosu.store.folder import Folder

HERE = Position(37.52, 127.02)


def jpeg(rgb):
    return cv2.imencode(".jpg", np.ascontiguousarray(rgb[..., ::-1]))[1].tobytes()


def photo_of(seed, building_id=None, position=None):
    building_id = building_id or f"b{seed}"
    return Capture(reference_photo(seed), building_id, id=building_id, position=position)


def database_of(folder, captures, profile="fast"):
    database = garosu.create(folder, profile)
    assert {outcome.status for outcome in database.add(captures)} == {"added"}
    return database


@pytest.fixture(scope="module", params=["fast", "default"])
def street(request, tmp_path_factory):
    return database_of(tmp_path_factory.mktemp("db"), [photo_of(seed) for seed in range(12)], request.param)


def test_every_facade_is_named_from_another_viewpoint(street):
    answers = [street.recognize(query_photo(seed)) for seed in range(12)]
    assert [answer.building_id for answer in answers] == [f"b{seed}" for seed in range(12)]
    for answer in answers:
        scores = [candidate.score for candidate in answer.candidates]
        assert scores == sorted(scores, reverse=True)
        assert len({candidate.building_id for candidate in answer.candidates}) == 5
    assert sum(answer.stage == "geometry" and "learned" not in answer.timings_ms for answer in answers) >= 10


def test_look_alikes_that_were_never_added_are_mostly_unknown_with_candidates_listed(street):
    answers = [street.recognize(query_photo(seed)) for seed in range(100, 112)]
    assert sum(answer.building_id is not None for answer in answers) <= 2
    assert all(len(answer.candidates) == 5 for answer in answers)
    assert {answer.stage for answer in answers if not answer.building_id} == {
        "learned" if street.info().profile == "default" else "second_look"
    }


def test_blank_and_noise_are_unknown(street):
    assert street.recognize(jpeg(np.full((300, 400, 3), 128, np.uint8))).candidates == ()
    noise = np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8)
    assert street.recognize(jpeg(noise)).building_id is None


def test_a_very_steep_view_is_found_with_its_inliers_in_the_photos_own_frame(street):
    photo, photo_from_wall = seen_from(3, 65, 15, 2)
    answer = street.recognize(photo)
    best = answer.candidates[0]
    assert answer.building_id == "b3" and len(best.inliers) > 30
    reference = open_picture(reference_photo(3))
    in_view = best.inliers[None, :, 2:].astype(float)
    if best.view == FRONTAL_VIEW:
        in_view = cv2.perspectiveTransform(in_view, frontal_look(reference.gray(640)).photo_from_look)
    on_wall = in_view * max(reference.size) / 640 - np.divide(reference.size, 2)
    assert np.median(np.abs(cv2.perspectiveTransform(on_wall, photo_from_wall)[0] - best.inliers[:, :2])) < 2


def test_a_very_steep_reference_is_found_from_the_front(tmp_path):
    steep = Capture(seen_from(3, 68, 15, 2)[0], "steep")
    database = database_of(tmp_path, [steep, *map(photo_of, range(4, 9))])
    answer = database.recognize(reference_photo(3))
    assert (answer.building_id, answer.candidates[0].view) == ("steep", FRONTAL_VIEW)
    (whole,) = database.views_of("steep")
    assert np.array_equal(database.facade(answer.views[0]), database.facade(whole))


def test_a_closer_look_lifts_a_distant_facade_and_not_its_look_alikes(tmp_path):
    database_of(tmp_path, map(photo_of, range(12)))
    index = Folder(tmp_path).index()

    def gain(seed):
        small = cv2.resize(
            open_picture(reference_photo(seed)).rgb(640), (192, 144), interpolation=cv2.INTER_AREA
        )
        photo = np.pad(small, ((168, 168), (224, 224), (0, 0)), constant_values=190)
        inquiry = Inquiry(
            open_picture(jpeg(photo)), Extractor(index.profile, index.tables), *[index.stack()] * 2
        )
        inquiry.glance(None, 24)
        before = inquiry.ranked_views(OWN_SCALE)[0].verification.score
        inquiry.look_closer()
        assert not inquiry.look_closer()
        return inquiry.ranked_views(OWN_SCALE)[0].verification.score / before

    assert np.median([gain(seed) for seed in range(6)]) > 1.7
    assert np.median([gain(seed) for seed in range(100, 106)]) < 1.15


def test_queries_do_not_take_turns_at_the_model():
    extractor, both_inside = Extractor(PROFILES["default"], Tables.read()), threading.Barrier(2, timeout=60)

    class Meeting:
        describe = extractor.describe

        def describe_learned(self, photo):
            both_inside.wait()
            return extractor.describe_learned(photo)

    inquiries = [Inquiry(open_picture(query_photo(0)), Meeting(), Stack([]), Stack([])) for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda inquiry: inquiry.consult_learned(None), inquiries))
    assert all("learned" in inquiry.timings_ms for inquiry in inquiries)


def test_a_known_neighbour_at_the_edge_does_not_outrank_the_building_in_the_middle(street):
    middle, side = (cv2.resize(open_picture(reference_photo(s)).rgb(640), (400, 480)) for s in (4, 5))
    # The neighbour is sharp, and the subject is not.
    photo = np.hstack([side[:, 200:], cv2.GaussianBlur(middle, (0, 0), 2.5)])
    assert street.recognize(jpeg(photo)).candidates[0].building_id == "b4"


def test_twins_are_unknown_and_tie_by_id_until_a_position_tells_them_apart(tmp_path):
    twins = [photo_of(0, "west", HERE), photo_of(0, "east", HERE.moved(500, 0))]
    database = database_of(tmp_path, [*twins, *map(photo_of, range(1, 5))])
    answer = database.recognize(query_photo(0))
    assert (answer.building_id, [c.building_id for c in answer.candidates[:2]]) == (None, ["east", "west"])
    assert database.recognize(query_photo(0), position=HERE.moved(30, 30)).building_id == "west"
    assert database.recognize(query_photo(0), position=HERE, use_gps=False).building_id is None


def test_a_score_depends_on_neither_other_captures_nor_the_layout_of_segments(tmp_path):
    few = database_of(tmp_path / "few", [photo_of(0)])
    many = garosu.create(tmp_path / "many", "fast")
    for seed in reversed(range(7)):
        many.add(photo_of(seed))
    assert few.recognize(query_photo(0)).candidates[0] == many.recognize(query_photo(0)).candidates[0]


def test_many_views_of_one_building_do_not_hide_its_twin(tmp_path):
    views = [Capture(reference_photo(0), "a", id=f"a{number}") for number in range(60)]
    answer = database_of(tmp_path, [*views, photo_of(0, "z")]).recognize(query_photo(0))
    assert (answer.building_id, {c.building_id for c in answer.candidates}) == (None, {"a", "z"})


@pytest.fixture(scope="module")
def placed(tmp_path_factory):
    offsets = {0: (55, 55), 1: (150, 0), 2: (0, 900)}
    captures = [photo_of(seed, position=HERE.moved(*offset)) for seed, offset in offsets.items()]
    return database_of(tmp_path_factory.mktemp("placed"), [*captures, photo_of(3)])


@pytest.mark.parametrize(
    ("seed", "east_m", "radius_m", "candidates"),
    [
        pytest.param(0, 0, 60, {"b0", "b3"}, id="the corner of the square is in it"),
        pytest.param(3, 0, 60, {"b0", "b3"}, id="no position is always a candidate"),
        pytest.param(1, 0, 200, {"b0", "b1", "b3"}, id="doubt widens the square"),
        pytest.param(0, -100, 200, {"b0", "b3"}, id="an empty square widens"),
        pytest.param(2, 0, 200, {"b0", "b1", "b3"}, id="what is far away is no candidate"),
        pytest.param(2, 5000, None, {"b0", "b1", "b2", "b3"}, id="nothing near searches all"),
    ],
)
def test_the_search_square_and_its_fallbacks(placed, seed, east_m, radius_m, candidates):
    answer = placed.recognize(query_photo(seed), position=HERE.moved(east_m, 0))
    assert answer.radius_m == radius_m
    assert (answer.building_id == f"b{seed}") == (f"b{seed}" in candidates)
    assert {candidate.building_id for candidate in answer.candidates} == candidates


def test_a_photos_own_position_is_used_unless_another_is_given(placed, tmp_path):
    from PIL import ExifTags, Image

    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (37, 31, 12), 3: "E", 4: (127, 1, 12)}
    Image.fromarray(open_picture(query_photo(2)).rgb(640)).save(tmp_path / "a.jpg", exif=exif)
    assert "b2" not in {
        candidate.building_id for candidate in placed.recognize(tmp_path / "a.jpg").candidates
    }
    assert placed.recognize(tmp_path / "a.jpg", position=HERE.moved(0, 900)).building_id == "b2"


def test_a_square_crosses_the_antimeridian():
    inside = Area(Position(-17, 179.9999), 60).contains(np.full(2, -17.0), np.array([-179.9998, -179.999]))
    assert inside.tolist() == [True, False]


def test_an_empty_database_knows_nothing(tmp_path):
    answer = garosu.create(tmp_path, "fast").recognize(query_photo(0), position=HERE)
    assert (answer.building_id, answer.confidence, answer.candidates) == (None, 0, ())


def test_real_phone_photos_find_their_street_view_references(tmp_path, real_data):
    from garosu.captures.gather import read_queries
    from garosu.evaluation.scoring import score
    from garosu.evaluation.trials import run_trials

    folder = real_data / "buildings/san-francisco"
    database = database_of(tmp_path, garosu.gather([folder / "references.csv"]), "default")
    scores = score(run_trials(database, read_queries(folder / "queries.csv")))
    assert scores.recall_at_1 > 0.88
    assert scores.wrong < 0.04
