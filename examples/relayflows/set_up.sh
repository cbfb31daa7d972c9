#!/usr/bin/env bash
# Installs the flows project's engine in .runtime/, beside this file. It needs Linux on x86-64 and
# npm; where glibc is older than 2.39, also micromamba.
set -euo pipefail
version=2.0.30
sha256=79cc1375bddaae32ea5ad8d68550232a9c658a2dd1bc7c4dbfa99b2c114c4d3d
sysroot='sysroot_linux-64=2.39=he3f20f0_6'

here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$here/.runtime/bin"
cd "$here/.runtime"

if [ ! -e "unpacked-$version" ]; then
  archive=$(npm pack --silent "@relayflows/runtime-linux-x64@$version")
  echo "$sha256  $archive" | sha256sum --check --quiet
  tar -xzf "$archive"
  rm "$archive"
  touch "unpacked-$version"
fi

daemon=("$PWD/package/bin/relayflowd")
if ! "${daemon[@]}" --version >/dev/null 2>&1; then
  libs=$PWD/sysroot/x86_64-conda-linux-gnu/sysroot/lib64
  [ -d "$libs" ] || micromamba create --yes --quiet --prefix "$PWD/sysroot" -c conda-forge "$sysroot"
  daemon=("$libs/ld-linux-x86-64.so.2" --library-path "$libs" "${daemon[@]}")
fi

# bin/ is the engine's whole PATH, so it cannot find a real claude or codex.
printf '#!%s\nexec %s "$@"\n' "$BASH" "${daemon[*]@Q}" >bin/relayflowd
chmod +x bin/relayflowd
ln -sf "$PWD/package/bin/flows" "$(type -P which)" bin/
ln -sf "$here/stand-in.sh" bin/claude
ln -sf "$here/stand-in.sh" bin/codex
bin/relayflowd --version >/dev/null
