ARG BASE=python:3.11-slim

FROM ${BASE} AS installed
ENV PATH=/opt/classmark/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/classmark \
    UV_NO_CACHE=1 UV_SYSTEM_CERTS=1 UV_COMPILE_BYTECODE=1
WORKDIR /source
COPY pyproject.toml requirements.lock ./
ARG EXTRAS=""
RUN python -m venv --without-pip /opt/classmark \
 && python -m venv /opt/uv \
 && /opt/uv/bin/pip install --quiet --no-cache-dir --constraint requirements.lock uv \
 && /opt/uv/bin/uv pip install --quiet --python /opt/classmark \
      --constraints requirements.lock --requirements pyproject.toml --extra "s3${EXTRAS:+,$EXTRAS}" \
 && apt-get update -qq \
 && apt-get install -qq --no-install-recommends redis-server >/dev/null
ARG WITH_ENCODER=""
COPY . .
# `install` sets the scripts' mode: COPY would keep that of a clone made under umask 077.
RUN /opt/uv/bin/uv pip install --quiet --python /opt/classmark --no-deps . \
 && rm -f /opt/classmark/.lock \
 && install -D -m 644 -t /opt/classmark/scripts deploy/image/*.py \
 && if [ -n "$WITH_ENCODER" ]; then \
      python -c 'from classmark_engine.encoder import save_encoder; save_encoder("/opt/classmark/encoder")'; \
    fi
# Fills Numba's cache; only this stage has a Redis for it.
# The cache is keyed by processor, so a container on another kind compiles for itself.
RUN classmark demo && python -c 'from classmark_worker import pages; pages.compile_extractor()'

FROM ${BASE}
ARG EXTRAS=""
# LightGBM's wheel leaves OpenMP to the system.
RUN case "$EXTRAS" in *boosting*) \
      apt-get update -qq && apt-get install -qq --no-install-recommends libgomp1 >/dev/null \
      && rm -rf /var/lib/apt/lists/* ;; \
    esac
RUN useradd --uid 10001 --home-dir /data classmark \
 && install -d -o classmark -g classmark -m 700 /data /secrets/classmark \
 && install -d -o classmark -g classmark -m 755 /secrets /secrets/postgres /secrets/redis
COPY --from=installed /opt/classmark /opt/classmark
COPY --from=installed --chown=10001:10001 /var/cache/classmark /var/cache/classmark
ARG WITH_ENCODER=""
ENV PATH=/opt/classmark/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/classmark \
    CLASSMARK_HOME=/data \
    CLASSMARK_ENCODER=${WITH_ENCODER:+/opt/classmark/encoder}
USER 10001:10001
WORKDIR /data
EXPOSE 8000
CMD ["classmark", "run", "api", "--host", "0.0.0.0"]
