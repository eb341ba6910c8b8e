# The image of every container in docker-compose.yml. A host that joins may be sent this Node and this nats-server,
# so they are built for glibc.
FROM node:20-bookworm AS build
WORKDIR /source
COPY . .
RUN npm pack && npm install --global --prefix /opt/odctl ./odctl-*.tgz

FROM node:20-bookworm-slim
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates curl git nats-server openssh-client tmux \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/odctl /opt/odctl
# A new volume takes the owner and the mode of the folder that it is mounted on.
RUN ln -s /opt/odctl/bin/odctl /usr/local/bin/odctl \
  && install -d -o node -g node -m 700 /var/lib/overdeck /var/lib/overdeck/run /var/lib/overdeck-state /home/node/.ssh
ENV ODCTL_HOME=/var/lib/overdeck ODCTL_PINNED=1 NODE_OPTIONS=--max-semi-space-size=2
USER node
ENTRYPOINT []
CMD ["odctl", "--help"]
