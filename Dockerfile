# docs/running.md describes the image and its build arguments.
FROM python:3.11-slim-bookworm AS build
ENV PATH=/opt/labelapp/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /source

# Torch first, so that a change to the app does not download it again.
ARG TORCH_INDEX=
COPY requirements.txt .
RUN python -m venv /opt/labelapp \
    && pip install ${TORCH_INDEX:+--index-url "$TORCH_INDEX"} "$(grep '^torch' requirements.txt)"
ARG EXTRAS=hub,oidc,postgres,redis,s3
COPY . .
RUN pip install ".[$EXTRAS]"
# The two packages install the same module.
ARG ONNX_GPU=false
RUN if [ "$ONNX_GPU" = true ]; then \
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
