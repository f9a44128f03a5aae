#include "link/device_link.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/TargetParser/Triple.h>

#include <deque>

#include "link/optimiser.h"

namespace slipway::link {
namespace {

using namespace llvm;
using Words = std::vector<std::string>;

// Runs the vendors' tools, which take only files.
class Tools {
 public:
  explicit Tools(const Job& job) : job_(job) {}

  Expected<std::string> file(StringRef extension, StringRef contents = {}) {
    SmallString<128> path(job_.kept_files + "." + extension.str());
    if (job_.kept_files.empty()) {
      if (const auto code = sys::fs::createTemporaryFile("slipway", extension, path))
        return errorCodeToError(code);
      removers_.emplace_back(path);
    }
    if (Error failure = writeToOutput(path, [&](raw_ostream& stream) {
          stream << contents;
          return Error::success();
        }))
      return failure;
    return std::string(path);
  }

  // Returns what the tool wrote to its output file.
  Expected<std::string> run(StringRef tool, Words words, StringRef extension) {
    const std::string folder = job_.toolkit + "/bin";
    auto program = sys::findProgramByName(tool, {folder});
    if (job_.toolkit.empty() || !program) program = sys::findProgramByName(tool);
    if (!program)
      return createStringError(
          tool + " was not found; put the CUDA toolkit's bin folder on PATH, or give --cuda-path");
    auto output = file(extension);
    if (!output) return output.takeError();
    words.insert(words.begin(), {*program, "-o", *output});
    if (job_.is_verbose) errs() << ' ' << join(words, " ") << '\n';
    if (sys::ExecuteAndWait(*program, SmallVector<StringRef>(words.begin(), words.end())) != 0)
      return createStringError(tool + " failed");
    const auto result = MemoryBuffer::getFile(*output);
    if (!result) return errorCodeToError(result.getError());
    return (*result)->getBuffer().str();
  }

  Expected<std::string> link(StringRef tool, Words words, StringRef object, const Optimised& optimised,
                             StringRef extension) {
    SmallVector<StringRef> objects{object};
    for (const MemoryBufferRef other : optimised.machine_code) objects.push_back(other.getBuffer());
    for (const auto [index, each] : enumerate(objects))
      if (Error failure =
              file(std::to_string(index) + "." + extension.str(), each).moveInto(words.emplace_back()))
        return failure;
    return run(tool, std::move(words), extension);
  }

 private:
  const Job& job_;
  std::deque<FileRemover> removers_;
};

// Alone, the code is compiled as a whole program, as nvcc does. A relocatable object takes more registers,
// and makes real calls of division and square root.
Expected<std::string> assemble(const Job& job, const Optimised& optimised) {
  Tools tools(job);
  const StringRef ptx = optimised.code;
  const std::string chip = "-arch=" + job.target.chip;
  Words words{chip, "--suppress-stack-size-warning"};
  if (ptx.contains(job.target.chip + ", debug"))
    append_range(words, Words{"-O0", "-g"});
  else
    words.push_back("-O" + std::to_string(job.target.level));
  if (ptx.contains("\t.loc\t") && !is_contained(words, "-g")) words.emplace_back("-lineinfo");
  if (job.is_verbose) words.emplace_back("-v");
  append_range(words, job.ptxas_options.empty() ? optimised.ptxas_options : job.ptxas_options);
  if (!optimised.machine_code.empty()) words.emplace_back("-c");
  if (Error failure = tools.file("s", ptx).moveInto(words.emplace_back())) return failure;
  auto cubin = tools.run("ptxas", std::move(words), "cubin");
  if (!cubin || optimised.machine_code.empty()) return cubin;
  return tools.link("nvlink", {chip}, *cubin, optimised, "cubin");
}

}  // namespace

Expected<std::string> link_image(const Job& job) {
  auto optimised = optimise(job);
  if (!optimised) return optimised.takeError();
  if (job.target.is_virtual && !optimised->machine_code.empty())
    return createStringError("the virtual GPU cannot run the machine code in " +
                             optimised->machine_code.front().getBufferIdentifier() +
                             "; compile that file with Slipway's wrappers");
  if (job.target.is_virtual) return std::move(optimised->code);
  if (Triple(job.target.triple).isNVPTX()) return assemble(job, *optimised);
  return Tools(job).link(job.lld, {"--no-undefined", "-shared"}, optimised->code, *optimised, "o");
}

}  // namespace slipway::link
