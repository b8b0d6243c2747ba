import random

import pytest
from facade_photos import reference_photo
from store.checks import (
    assert_no_orphans,
    digest,
    named,
    photo,
    segment_files,
    stack_keys,
    statuses,
    stored_images,
)

import garosu


@pytest.mark.parametrize("seed", range(3))
def test_any_sequence_of_writes_agrees_with_a_dictionary(db, db_path, seed):
    chance, model = random.Random(seed), {}
    for _ in range(50):
        action = chance.choice(["add"] * 4 + ["remove", "demolish", "reopen"]) if model else "add"
        if action == "add":
            rows = [(f"c{chance.randrange(10)}", (chance.randrange(4), chance.choice("xyz"))) for _ in "ab"]
            expected = []
            for id_, held in rows:
                expected += [
                    "added" if id_ not in model else "unchanged" if model[id_] == held else "replaced"
                ]
                model[id_] = held
            assert statuses(db.add(photo(n, id=id_, building_id=b) for id_, (n, b) in rows)) == expected
        elif action == "remove":
            db.remove_captures(id_ := chance.choice(sorted(model)))
            del model[id_]
        elif action == "demolish":
            _, building_id = model[chance.choice(sorted(model))]
            db.remove_building(building_id)
            model = {id_: held for id_, held in model.items() if held[1] != building_id}
        else:
            db.close()
            db = garosu.open(db_path)

        expected = {id_: (digest(reference_photo(n)), b) for id_, (n, b) in model.items()}
        assert {i.record.id: (i.record.image, i.record.building_id) for i in db.captures()} == expected
        assert stored_images(db_path) == {image for image, _ in expected.values()}
        assert stack_keys(db_path) == sorted((b, id_, 0) for id_, (_, b) in model.items())
        assert db.info().descriptors == 2 * len(model)
        assert_no_orphans(db_path)


def test_compaction_keeps_segments_few_and_gives_back_the_space_of_removed_captures(db, db_path):
    for number in range(40):
        db.add(photo(number % 4, id=f"c{number}"))
        assert len(segment_files(db_path)) <= 9
    assert [named(db, seed) for seed in range(4)] == ["b0", "b1", "b2", "b3"]
    db.remove_captures(f"c{number}" for number in range(1, 40))
    assert sum(file.stat().st_size for file in segment_files(db_path)) < 100_000
    assert named(db, 0) == "b0"
