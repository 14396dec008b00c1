# From the project's root: docker build -f deploy/Dockerfile -t taskfleet .

FROM node:24-bookworm-slim AS build
WORKDIR /src
COPY package.json package-lock.json ./
# The `prepare` script builds, and the source is not here yet.
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . ./
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund
RUN rm -r dist/bench dist/examples && chmod +x dist/cli/main.js && mkdir bin && ln -s ../dist/cli/main.js bin/taskfleet

# Not a distroless image: workers install packages with npm, and run their scripts with /bin/sh.
FROM node:24-bookworm-slim
RUN apt-get update && apt-get install --yes --no-install-recommends tini && rm -r /var/lib/apt/lists
WORKDIR /opt/taskfleet
COPY --from=build /src/node_modules node_modules
COPY --from=build /src/package.json package.json
COPY --from=build /src/dist dist
COPY --from=build /src/bin bin
# Nothing is written outside /tmp, so the rest may be read-only.
ENV PATH=/opt/taskfleet/bin:$PATH HOME=/tmp
WORKDIR /tmp
USER 1000:1000
EXPOSE 7070 7071
# The init reaps the processes that tasks leave behind.
ENTRYPOINT ["tini", "--"]
CMD ["taskfleet", "--help"]
