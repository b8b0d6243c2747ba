"""The pages and the HTTP API of one database, with no other server."""

import garosu
from garosu.profiles import profile_named
from garosu.search.rehearsal import noise_photo, rehearse, rehearse_scene
from garosu_services.gateway.admission import Admission
from garosu_services.gateway.web import serve_web
from garosu_services.runtime.process import Process


def start_alone(process: Process, location: str) -> None:
    settings = process.settings
    database = process.on_stop.enter_context(garosu.open(location, model=settings.model))
    # It is never sure of noise, so every stage is loaded before the first visitor comes.
    database.recognize(noise_photo())
    # Nor does noise ever match.
    rehearse(profile_named(database.info().profile), "local")
    rehearse_scene()
    url = serve_web(process, database, settings.http_port, Admission(settings.max_queries))
    token = "is GAROSU_TOKEN" if settings.token else f"is in {settings.secrets_folder / 'token'}"
    process.set_ready(True, f": {url}\n  The operator's page is {url}/operator, and its token {token}")
