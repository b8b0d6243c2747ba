"""Fills Numba's cache. Otherwise the tests' workers and systems compile the same kernels, side by side."""

import tempfile
from pathlib import Path

from facade_photos import query_photo
from store import street

import garosu
from garosu.profiles import profile_named
from garosu.search.rehearsal import rehearse, rehearse_scene
from garosu.search.segment import ALL_CODES
from garosu.synthetic.district import DistrictOptions, write_district

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for profile in ("fast", "paper"):
            with garosu.create(Path(folder, profile), profile) as database:
                database.import_site(street.site())
                database.add(street.panorama())
                database.recognize(query_photo(street.FRONT))
            for codes in ALL_CODES:
                rehearse(profile_named(profile), codes)
        rehearse_scene()
        write_district(Path(folder, "district"), DistrictOptions(panoramas=1, queries=1, panorama_width=64))
