"""The verifier: a replica of the local codes."""

from garosu_services.runtime.following import Follower
from garosu_services.runtime.process import Process
from garosu_services.runtime.rpc_server import routes, serve_rpcs
from garosu_services.runtime.stages import Verified, Verify


def start(process: Process) -> None:
    follower = Follower(process, "local")

    def verify(request: Verify) -> Verified:
        return Verified.of(
            follower.contents_for(request.target).own.verify(
                request.query, request.keys.listed(), request.warp
            )
        )

    serve_rpcs(process, routes({Verify: verify}))
    follower.start()
