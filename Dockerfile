FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/earlyvote
RUN /opt/earlyvote/bin/pip install --no-cache-dir --constraint requirements.lock .

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home earlyvote
COPY --from=build /opt/earlyvote /opt/earlyvote
ENV PATH=/opt/earlyvote/bin:$PATH
USER 10001
WORKDIR /home/earlyvote
EXPOSE 8000
CMD ["earlyvote", "--help"]
