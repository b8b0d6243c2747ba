"""An extractor for each generation that the log names."""

import threading

from garosu.client.channel import WrongStackError
from garosu.features.extractor import Extractor
from garosu.profiles import profile_named
from garosu.search.rehearsal import noise_photo
from garosu.store.extraction import check_extractor
from garosu_services.runtime.event_log import EventLog
from garosu_services.runtime.settings import Settings


class Extractors:
    def __init__(self, log: EventLog, settings: Settings) -> None:
        self._log, self._settings = log, settings
        self._loaded: dict[str, Extractor] = {}
        self._loading = threading.Lock()

    def current(self) -> Extractor:
        return self.of(self._log.generations()[1].current.fingerprint)

    def of(self, fingerprint: str) -> Extractor:
        if extractor := self._loaded.get(fingerprint):
            return extractor
        with self._loading:
            generations = self._log.generations()[1]
            known = {g.fingerprint: g for g in (generations.current, generations.next) if g}
            if fingerprint not in known:
                raise WrongStackError("the database has been reindexed")
            loaded = {name: extractor for name, extractor in self._loaded.items() if name in known}
            if fingerprint not in loaded:
                profile, tables = profile_named(known[fingerprint].profile), known[fingerprint].tables
                check_extractor("the database", profile, tables, fingerprint)
                loaded[fingerprint] = _rehearsed(Extractor(profile, tables, self._settings.model))
            self._loaded = loaded
            return loaded[fingerprint]


def _rehearsed(extractor: Extractor) -> Extractor:
    """So that no query waits for the kernels or the model."""
    noise = noise_photo()
    extractor.describe(noise)
    if extractor.profile.learned:
        extractor.describe_learned(noise)
    return extractor
