# rattler-build build --recipe packaging/conda/recipe.yaml --channel conda-forge
package:
  name: slipway
  version: 0.4.0

source:
  path: ../..

build:
  skip: not linux
  script:
    # The compiler that builds Slipway is the one that it drives, so both come from the host prefix.
    - cmake --preset default -DCMAKE_INSTALL_PREFIX="$PREFIX" -DCMAKE_PREFIX_PATH="$PREFIX"
      -DCMAKE_C_COMPILER="$PREFIX/bin/clang-22" -DCMAKE_CXX_COMPILER="$PREFIX/bin/clang++-22"
      -DSLIPWAY_LLVM_PREFIX_22="$PREFIX" -DSLIPWAY_CLANGS=22 -DSLIPWAY_STATIC_CXX=ON -DSLIPWAY_BUILD_TESTS=OFF
    - cmake --build build
    - cmake --install build
  dynamic_linking:
    rpaths: [lib/slipway/, lib/]

requirements:
  build:
    - cmake >=4.4
    - ninja
  host:
    - clangdev 22.*
    - clangxx 22.*
    - cli11
    - gxx 16.*
    - libabseil
    - libboost-devel
    - libffi
    - llvm-openmp 22.*
    - llvm-tools 22.*
    - llvmdev 22.*
    - nlohmann_json
    - sysroot_${{ target_platform }} 2.28.*
  run:
    - __glibc >=2.28
    - ${{ pin_compatible("clangxx", upper_bound="x.x") }}
    - ${{ pin_compatible("llvm-tools", upper_bound="x.x") }}
    - clang-tools 22.*
    - lld 22.*
    - llvm-openmp 22.*

tests:
  - script:
      - slipway-c++ -O2 --offload-arch=virtual "$PREFIX/share/doc/slipway/examples/reduction.cpp" -o reduction
      - OMP_TARGET_OFFLOAD=mandatory ./reduction

about:
  summary: An OpenMP GPU offload runtime for stock Clang
  license: Apache-2.0 WITH LLVM-exception
  license_file: LICENSE
