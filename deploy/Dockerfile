FROM python:3.11.14-slim-bookworm AS base

FROM base AS build
WORKDIR /source
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
COPY requirements.lock ./
RUN python -m pip download --require-hashes --only-binary :all: --requirement requirements.lock --dest /wheels
COPY LICENSE NOTICE README.md pyproject.toml ./
COPY shared shared
COPY services services
# With no index, only wheels whose hashes were checked can be installed; and the lock's tools are left out.
RUN python -m venv /opt/garosu && /opt/garosu/bin/pip install --no-index --find-links /wheels .

FROM base
# osmium's wheel links to the system's expat. A new volume takes the owner of the folder that it covers.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libexpat1 \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 garosu \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/garosu garosu \
    && install -d -o 10001 -g 10001 /etc/garosu /var/cache/garosu /var/lib/garosu /var/lib/nats
COPY --from=build /opt/garosu /opt/garosu
ENV PATH=/opt/garosu/bin:$PATH \
    GAROSU_HOST=0.0.0.0 \
    GAROSU_METRICS_PORT=9400 \
    GAROSU_STATE=/var/lib/garosu \
    GAROSU_CACHE=/var/cache/garosu \
    HF_HOME=/var/cache/garosu/huggingface \
    NUMBA_CACHE_DIR=/var/cache/garosu/numba
USER 10001:10001
ENTRYPOINT ["garosu"]
