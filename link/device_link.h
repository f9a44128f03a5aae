// The device link: from bitcode to an image that a back end can load. It reads no command line.
#pragma once

#include <llvm/Support/Error.h>
#include <llvm/Support/MemoryBuffer.h>

#include <string>
#include <vector>

namespace slipway::link {

struct Target {
  std::string triple;
  std::string chip;
  std::vector<std::string> features = {};
  unsigned level = 2;
  bool is_virtual = false;
};

struct Input {
  llvm::MemoryBufferRef contents;  // Bitcode, or machine code from the vendor's compiler.
  bool is_optional = false;        // As a member of an archive: taken only if it defines what is missing.
};

struct Job {
  Target target;
  std::vector<Input> inputs;
  std::vector<std::string> pass_plugins = {};
  std::string toolkit = {};  // CUDA's folder. Empty leaves the search to PATH.
  std::string lld = {};
  std::vector<std::string> ptxas_options = {};
  std::string kept_files = {};  // If not empty, intermediate files stay, with names that start so.
  bool is_verbose = false;
};

// Linked bitcode for the virtual GPU, and otherwise a cubin or an AMD code object.
llvm::Expected<std::string> link_image(const Job& job);

}  // namespace slipway::link
