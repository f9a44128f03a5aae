"""Slipway for Spack. In a repository of yours, put this in packages/slipway/, then run
`spack dev-build slipway@0.4.0` in Slipway's source folder."""

from spack.package import conflicts, depends_on, license, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage, generator


class Slipway(CMakePackage):  # type: ignore[misc]
    """An OpenMP GPU offload runtime for stock Clang."""

    has_code = False
    license("Apache-2.0 WITH LLVM-exception")
    version("0.4.0")

    variant("cuda", default=True, description="Build programs for NVIDIA GPUs, and not only the virtual GPU")
    generator("ninja")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@4.4:", type="build")
    depends_on("cli11", type="build")
    depends_on("nlohmann-json", type="build")
    depends_on("abseil-cpp")
    depends_on("boost+context")
    depends_on("libffi")
    depends_on("llvm@22 +clang +lld +llvm_dylib +link_llvm_dylib targets=all", type=("build", "link", "run"))
    depends_on("cuda@12:13", type="run", when="+cuda")
    conflicts("%gcc@:15", msg="Slipway needs the C++ library of GCC 16")

    def cmake_args(self) -> list[str]:
        return [
            self.define("SLIPWAY_LLVM_PREFIX_22", self.spec["llvm"].prefix),
            self.define("SLIPWAY_CLANGS", "22"),
            self.define("SLIPWAY_BUILD_TESTS", False),
        ]
