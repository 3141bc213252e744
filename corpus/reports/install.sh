#!/usr/bin/env bash
# Installs the build tools that lab.sh names, after ../install-toolkits.sh.
# shellcheck source=corpus/lib.sh
source "$(dirname "$0")/../lib.sh"

install builders bazel=7 go-nocgo uv
install gcc14 gxx=14

python3 -m venv "$CACHE/python"
"$CACHE/python/bin/pip" install --quiet setuptools wheel scikit-build-core
"$CACHE/python/bin/pip" install --quiet --upgrade --no-deps --target "$CACHE/runtime-11.8" nvidia-cuda-runtime-cu11==11.8.89

# Stands in for the repositories that Bazel would download.
mkdir -p "$CACHE"/bazel-rules/{cc,java,toolchains}
cd "$CACHE/bazel-rules"
touch WORKSPACE {cc,java,toolchains}/BUILD
for rule in cc_binary cc_import cc_library cc_toolchain cc_toolchain_suite; do
    echo "$rule = native.$rule"
done >cc/defs.bzl
printf 'def %s(**_):\n    pass\n' rules_java_dependencies rules_java_toolchains >java/repositories.bzl
printf 'def local_java_repository(**_):\n    pass\n' >toolchains/local_java_repository.bzl
echo 'JDK_BUILD_TEMPLATE = ""' >toolchains/jdk_build_file.bzl
