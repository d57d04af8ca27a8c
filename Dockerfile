FROM debian:12-slim AS build
WORKDIR /cuttle
SHELL ["/bin/bash", "-euo", "pipefail", "-c"]
COPY scripts/lib/install.sh scripts/lib/
RUN source scripts/lib/install.sh && install_packages "${build_packages[@]}" "${image_packages[@]}"
COPY . .
RUN source scripts/lib/install.sh && build release && deploy/image-tree build/release/cuttle /image

FROM scratch
COPY --from=build /image /
USER 65532:65532
ENTRYPOINT ["/usr/bin/cuttle"]
