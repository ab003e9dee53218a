# For NVIDIA GPUs: --build-arg TORCH_BUILD=cu130. docs/deployment.md describes the image.
FROM python:3.11-slim-bookworm AS build
ARG TORCH_BUILD=cpu
ARG EXTRAS=hub,oidc,postgres,redis,s3
ENV PATH=/opt/labelapp/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /source

# Torch first, so that a change to the app does not download it again.
COPY requirements.txt .
RUN python -m venv /opt/labelapp \
    && pip install --index-url "https://download.pytorch.org/whl/$TORCH_BUILD" \
        "$(grep '^torch' requirements.txt)"
COPY . .
RUN pip install ".[$EXTRAS]"
# The two packages install the same module.
RUN if [ "$TORCH_BUILD" != cpu ]; then \
        pip uninstall --yes onnxruntime && pip install --no-deps onnxruntime-gpu; \
    fi

FROM python:3.11-slim-bookworm
RUN useradd --uid 1000 --create-home labelapp \
    && install --directory --owner labelapp --mode 700 /data /backups
COPY --from=build /opt/labelapp /opt/labelapp
ENV PATH=/opt/labelapp/bin:$PATH PYTHONUNBUFFERED=1 \
    LABELAPP_DATA_DIR=/data HF_HOME=/data/huggingface
USER 1000
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=5m CMD ["python", "-c", \
    "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["labelapp"]
CMD ["serve", "--host", "0.0.0.0", "--no-demo"]
