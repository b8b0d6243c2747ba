"""Install the third-party programs that Garosu runs beside, unless new enough ones are at hand.

Packages are unpacked into INTO/libexec and started by scripts in INTO/bin, which needs no root. Only
Chromium, which has too many dependencies for that, and Homebrew's packages go into the system.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


class InstallError(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Server:
    name: str
    minimum: tuple[int, ...]
    source: str
    tools: tuple[str, ...] = ()
    split_packages: tuple[str, ...] = ()  # hold some of its programs, in the releases that have them
    suite: str | None = None  # the first Debian release whose package is new enough, if not all are
    package: str | None = None  # Debian's, if its name is another
    asks_version: str = "--version"
    conda_package: str | None = None  # conda-forge's, for a system that has none

    @property
    def programs(self) -> tuple[str, ...]:
        return (*self.tools, self.name)


SERVERS = {
    server.name: server
    for server in (
        # Debian 12's 2.9.10 loses acknowledged writes when it is killed.
        Server("nats-server", (2, 10, 27), "https://nats.io/download", suite="trixie"),
        # GEOSEARCH came with 6.2.
        Server("redis-server", (6, 2), "https://redis.io/downloads", split_packages=("redis-tools",)),
        Server("prometheus", (2, 0), "https://prometheus.io/download", ("promtool",), ("promtool",)),
        Server("chromium", (100, 0), "https://www.chromium.org/getting-involved/download-chromium"),
        Server(
            "docker-compose",
            (2, 0),
            "https://docs.docker.com/compose/install",
            suite="trixie",
            conda_package="docker-compose",
        ),
        Server("redis-cli", (6, 2), "https://redis.io/downloads", package="redis-tools"),
        # Debian's build does not know its own version.
        Server("kustomize", (), "https://kustomize.io", suite="trixie", asks_version="version"),
        Server("minio", (), "https://github.com/minio/minio", conda_package="minio-server"),
    )
}


def run(*command: str | Path, cwd: Path | None = None, timeout_s: float = 1800) -> str:
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env={**os.environ, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=timeout_s,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InstallError(str(error)) from error
    if done.returncode:
        raise InstallError(f"`{shlex.join(map(str, command))}` failed:\n{done.stdout[-2000:].strip()}")
    return done.stdout


def new_enough(server: Server, *command: str | Path) -> bool:
    try:
        version = re.search(r"\d+(\.\d+)+", run(*command, timeout_s=60))
    except InstallError:
        return False
    return tuple(map(int, version[0].split(".") if version else ())) >= server.minimum


def is_installed(server: Server, into: Path) -> bool:
    """Only the first match counts, in INTO/bin and then on PATH: that is the one that would be run."""
    path = os.pathsep.join([str(into / "bin"), *os.get_exec_path()])
    found = (shutil.which(program, path=path) for program in server.programs)
    if all(program and new_enough(server, program, server.asks_version) for program in found):
        return True
    return server.name == "docker-compose" and new_enough(server, "docker", "compose", "version")


def private_apt(state: Path, source: str | None = None) -> tuple[str, str]:
    """Options that give apt lists of its own: of the machine's sources, or of that one line."""
    config = state / "apt.conf"
    if not config.exists():
        for folder in ("lists/partial", "cache/archives/partial", "empty"):
            (state / folder).mkdir(parents=True)
        lines = [f'Dir::State::lists "{state}/lists";', f'Dir::Cache "{state}/cache";']
        lines += ['Dir::Cache::pkgcache "pkgcache.bin";', 'Acquire::Languages "none";']
        lines += ["#clear APT::Update;"]  # its hooks would refresh the system's own caches
        if source:
            (state / "sources.list").write_text(source + "\n")
            lines += [f'Dir::Etc::sourcelist "{state}/sources.list";']
            lines += [f'Dir::Etc::sourceparts "{state}/empty";']
        config.write_text("\n".join(lines) + "\n")
        try:
            run("apt-get", "-c", config, "update", "-o", "APT::Update::Error-Mode=any")
        except InstallError as error:
            # The broken source may be one that isn't needed. apt drops any list that it can't verify.
            print(error, file=sys.stderr)
    return "-c", str(config)


def unpack_debs(server: Server, tree: Path, work: Path) -> None:
    apt = private_apt(work / "apt")
    mirrors = run("apt-get", *apt, "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    package = server.package or server.name
    packages = {package}
    if server.suite and mirrors:
        # These are Go programs, so they need no libraries from their own release.
        apt = private_apt(work / server.suite, f"deb {mirrors[0]} {server.suite} main")
    else:
        plan = run("apt-get", *apt, "install", "--simulate", "--no-install-recommends", package)
        packages |= set(re.findall(r"^Inst (lib(?!js-)\S+) \(", plan, re.MULTILINE))
        packages |= {p for p in server.split_packages if p in run("apt-cache", *apt, "pkgnames", p).split()}
    tree.mkdir()
    run("apt-get", *apt, "download", *sorted(packages), cwd=tree)
    for deb in sorted(tree.glob("*.deb")):
        run("dpkg", "-x", deb, tree)
        deb.unlink()


def write_launcher(launcher: Path, tree: Path) -> None:
    """A script that becomes the program, so that signals to its pid reach the server."""
    folders = ("usr/bin", "usr/sbin", "usr/libexec/docker/cli-plugins", "bin")
    program = shutil.which(launcher.name, path=os.pathsep.join(str(tree / folder) for folder in folders))
    if program is None:
        raise InstallError(f"the package has no {launcher.name}")
    lines = ["#!/bin/sh"]
    if libraries := ":".join(map(str, [*tree.glob("usr/lib/*-linux-*"), *tree.glob("lib/*-linux-*")])):
        lines += [f'export LD_LIBRARY_PATH={shlex.quote(libraries)}"${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"']
    launcher.write_text("\n".join([*lines, f'exec {shlex.quote(program)} "$@"\n']))
    launcher.chmod(0o755)


def publish(server: Server, tree: Path, into: Path) -> None:
    """Try the programs, then move them in. Launchers go last, so none points at a partial tree."""
    for program in server.programs:
        launcher = tree.parent / program
        write_launcher(launcher, tree)
        if not new_enough(server, launcher, server.asks_version):
            raise InstallError(f"the package is too old: {run(launcher, server.asks_version).strip()}")
    home = into / "libexec" / server.name
    for program in server.programs:
        (into / "bin" / program).unlink(missing_ok=True)
    shutil.rmtree(home, ignore_errors=True)
    tree.rename(home)
    for program in server.programs:
        write_launcher(tree.parent / program, home)
        (tree.parent / program).replace(into / "bin" / program)


def install_from_system(server: Server, into: Path, work: Path) -> None:
    if shutil.which("apt-get") and server.name == "chromium":
        sudo = ("sudo", "--non-interactive") if os.geteuid() else ()
        apt = (*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-o", "DPkg::Lock::Timeout=300")
        try:
            run(*sudo, "true")
        except InstallError:
            raise InstallError("it needs root: run `sudo apt-get install chromium`") from None
        run(*apt, "update")
        run(*apt, "install", "--yes", "--no-install-recommends", "chromium")
    elif shutil.which("apt-get"):
        unpack_debs(server, work / f"{server.name}.apt", work)
        publish(server, work / f"{server.name}.apt", into)
    elif shutil.which("brew"):
        run("brew", "install", "redis" if server.name.startswith("redis-") else server.name)
        for program in server.programs:
            (work / program).symlink_to(Path(run("brew", "--prefix").strip(), "bin", program))
            (work / program).replace(into / "bin" / program)
    else:
        raise InstallError("this machine has neither apt nor Homebrew")


def install(server: Server, into: Path, work: Path) -> None:
    try:
        install_from_system(server, into, work)
    except InstallError:
        if not server.conda_package or not shutil.which("micromamba"):
            raise
        tree = work / f"{server.name}.conda"
        channel = "--override-channels", "-c", "conda-forge"
        run("micromamba", "create", "-y", "-p", tree, *channel, server.conda_package)
        publish(server, tree, into)
    if not is_installed(server, into):
        raise InstallError("what was installed is too old, or does not run")


def report(server: Server, reason: object) -> None:
    wanted = " and ".join(server.programs)
    if server.minimum:
        wanted += f" {'.'.join(map(str, server.minimum))} or later"
    print(f"Cannot install {server.name}: {reason}", file=sys.stderr)
    print(f"Get {wanted} from {server.source} and put it on PATH.", file=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--into", type=Path, default=Path(".venv"), help="default: %(default)s")
    parser.add_argument("names", nargs="+", choices=SERVERS, metavar="NAME", help=", ".join(SERVERS))
    arguments = parser.parse_args()
    into = arguments.into.resolve()
    missing = [SERVERS[name] for name in arguments.names if not is_installed(SERVERS[name], into)]
    if not missing:
        return 0
    if sys.platform == "win32":
        for server in missing:
            report(server, "Windows has neither apt nor Homebrew")
        return 1
    import fcntl

    for folder in ("bin", "libexec"):
        (into / folder).mkdir(parents=True, exist_ok=True)
    work, status = into / "libexec" / ".installing", 0
    with (into / "libexec" / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(work, ignore_errors=True)  # left by a run that was killed
        work.mkdir()
        try:
            for server in missing:
                if is_installed(server, into):  # by the run that held the lock
                    continue
                print(f"Installing {server.name}", flush=True)
                try:
                    install(server, into, work)
                except InstallError as error:
                    report(server, error)
                    status = 1
        finally:
            shutil.rmtree(work, ignore_errors=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
