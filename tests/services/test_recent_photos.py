from facade_photos import query_photo

from garosu_services.extractor import recent_photos


def test_a_later_stage_finds_its_own_photo_until_that_is_forgotten(monkeypatch):
    photos = recent_photos.RecentPhotos()
    first, second = photos.open(query_photo(0)), photos.open(query_photo(1))
    assert photos.reopen(query_photo(0)) is first and photos.reopen(query_photo(1)) is second
    assert photos.reopen(query_photo(2)).data == query_photo(2)
    monkeypatch.setattr(recent_photos, "KEPT_S", -1)
    photos.forget_old()
    assert photos.reopen(query_photo(0)) is not first
