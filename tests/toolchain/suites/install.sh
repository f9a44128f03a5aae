# Slipway away from its checkout: installed, packaged, and fetched by another project.
# shellcheck shell=bash disable=SC2154 # tests/toolchain/check sets the variables.

# Leaves an installed Slipway in `prefix`, which is not where it was installed.
install_and_move() {
  cmake --install "$build" --prefix "$PWD/first" >/dev/null
  mv first "moved prefix"
  prefix="$PWD/moved prefix"
}

# The program must have found the library in that folder.
expect_to_run_from() {
  expect 0 "$right" "$2"
  expect 0 "libomptarget.so => $1" ldd "$2"
}

build_project() {
  cmake -S "$sources/project" -B project -G Ninja -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 \
    -DSLIPWAY_OFFLOAD_ARCH=virtual "$@" >/dev/null
  cmake --build project --target app >log || { cat log && exit 1; }
}

test_prefix_can_be_moved() {
  install_and_move
  # A checkout at /slipway must not match our own lib/slipway.
  expect 1 '^$' grep -rlP "\Q$build\E|(?<!lib)\Q$(readlink -f "$here/../..")\E/" "$prefix" --exclude='*.so' --exclude='*.a' --exclude='*.bc'
  "$prefix/bin/slipway-cc" -O2 -fopenmp-version=52 --offload-arch=virtual "${both[@]}"
  expect_to_run_from "$prefix" ./a.out
  expect 0 "Kernels on the virtual GPU" "$prefix/bin/slipway" info a.out
  for tool in slipway slipway-cc slipway-c++; do
    expect 0 "^$(printf %q $tool | sed 's/+/\\+/g') \(Slipway\) [0-9.]+" "$prefix/bin/$tool" --version
    expect 0 "Usage" "$prefix/bin/$tool" --help
    expect 0 "^.TH SLIPWAY" cat "$prefix/share/man/man1/$tool.1"
  done
}

test_find_package() {
  install_and_move
  build_project "-DCMAKE_PREFIX_PATH=$prefix"
  expect_to_run_from "$prefix" project/app
  expect 1 "Slipway needs Clang" cmake -S "$sources/project" -B other -DCMAKE_C_COMPILER=gcc -DCMAKE_CXX_COMPILER=g++ "-DCMAKE_PREFIX_PATH=$prefix"
}

test_wrappers_as_cmake_compilers() {
  SLIPWAY_OFFLOAD_ARCH=virtual build_project -DWITH_FIND_OPENMP=ON "-DCMAKE_C_COMPILER=$build/bin/slipway-cc" \
    "-DCMAKE_CXX_COMPILER=$build/bin/slipway-c++"
  expect_to_run_from "$build" project/app
}

test_pkg_config() {
  needs pkg-config
  cmake --install "$build" --prefix "$PWD/prefix" >/dev/null
  read -ra flags < <(PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig pkg-config --cflags slipway)
  clang-22 "${flags[@]}" -O2 -fopenmp-version=52 -fopenmp-targets=x86_64-pc-linux-gnu "${both[@]}"
  expect_to_run_from "$PWD/prefix" ./a.out
}

test_debian_package() {
  needs dpkg-shlibdeps
  cpack --config "$build/CPackConfig.cmake" -B . >/dev/null
  expect 0 "clang-22.*libllvm22" dpkg-deb --field slipway_*.deb Depends
  # Every file has our name in its path, so none can be another package's.
  expect 1 '^$' grep -viE 'slipway|/$' <(dpkg-deb --fsys-tarfile slipway_*.deb | tar -t)
  dpkg -x slipway_*.deb root
  root/usr/bin/slipway-cc -O2 -fopenmp-version=52 --offload-arch=virtual "${both[@]}"
  expect_to_run_from "$PWD/root" ./a.out
}

# It fetches the last commit, and builds all of Slipway again.
test_fetch_content() {
  git -C "$here" rev-parse --git-dir &>/dev/null || exit 77
  build_project "-DREPOSITORY=file://$(git -C "$here" rev-parse --show-toplevel)" "-DCOMMIT=$(git -C "$here" rev-parse HEAD)" \
    -DSLIPWAY_CLANGS=22 -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=
  expect_to_run_from "$PWD/project" project/app
}

# GPU machines have GCC 13 and glibc 2.39.
test_binaries_need_no_library_newer_than_a_gpu_machine_has() {
  objdump -T "$library"/*.so "$library"/clang-*/*.so "$build/bin/slipway" | grep -F '*UND*' >needed
  expect 0 GLIBCXX_3.4 cat needed
  expect 1 '^$' grep -E 'GLIBCXX_3\.4\.(3[3-9]|[4-9][0-9])|CXXABI_1\.3\.(1[5-9]|[2-9][0-9])|GCC_1[4-9]\.|GLIBC_2\.[4-9][0-9]' needed
}

test_set_up_removes_no_package() {
  [[ ! -d $here/../../build-tools ]] || exit 77
  mkdir -p copy/scripts bin
  cp "$here/../../scripts/set-up" copy/scripts
  cp "$here/../../CMakePresets.json" copy
  printf '#!/bin/sh\necho "$@" >>%q/calls\ncase "$*" in *install*) exit 100 ;; esac\n' "$PWD" >bin/apt-get
  printf '#!/bin/sh\nshift\nexec "$@"\n' >bin/sudo
  chmod +x bin/*
  PATH=$PWD/bin:$PATH expect 1 "while keeping those that are installed" copy/scripts/set-up not-installed
  expect 0 "install.*--no-remove --no-upgrade.* not-installed" cat calls
}

test_set_up_says_how_to_get_conda() {
  mkdir -p copy/scripts bin
  cp "$here/../../scripts/set-up" copy/scripts
  ln -s "$(command -v bash)" "$(command -v dirname)" "$(command -v cut)" bin
  expect 1 "micromamba, mamba or conda.*https://" env PATH="$PWD/bin" copy/scripts/set-up
}
