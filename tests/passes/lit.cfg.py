"""Runs single passes on the IR that Clang emits, and checks the result with FileCheck."""

# ruff: noqa: F821 (lit provides `config` and `lit_config`)
import os

import lit.formats

build, llvm = lit_config.params["build"], lit_config.params["llvm"]
load = f"-load-pass-plugin={build}/lib/slipway/clang-22/slipway-"
unoptimised = "-w -O2 -fopenmp-version=52 -S -emit-llvm -Xclang -disable-llvm-passes -o -"

config.name = "passes"
config.test_format = lit.formats.ShTest()
config.suffixes = [".c", ".cpp", ".ll", ".f90"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = f"{build}/tests/passes"
config.environment["PATH"] = os.pathsep.join([f"{build}/bin", f"{llvm}/bin", os.environ["PATH"]])
config.substitutions = [
    ("%nvptx", f"slipway-cc --offload-arch=virtual --offload-device-only {unoptimised} %s"),
    ("%amdgcn", f"slipway-cc --offload-arch=virtual64 --offload-device-only {unoptimised} %s"),
    ("%host", f"slipway-cc --offload-arch=virtual --offload-host-only {unoptimised} %s"),
    ("%opt", f"opt -S -verify-each {load}repair.so {load}speed.so"),
    # What runs before most passes while compiling, and before those of the link.
    ("%link", "%prepare,slipway-mark-program,slipway-share-locals"),
    ("%prepare", "slipway-rebuild-reductions,slipway-prepare-kernels,slipway-flatten-functions"),
]
