// The linker that Clang runs for device code, in place of clang-nvlink-wrapper and ld.lld. It takes what
// Clang 20 to 22 pass to those, and adds Slipway's device runtime and passes.
#include <llvm/BinaryFormat/Magic.h>
#include <llvm/Object/Archive.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/Path.h>

#include "link/device_link.h"

namespace slipway::link {
namespace {

using namespace llvm;

ExitOnError or_exit("slipway: error: ");

struct Request {
  Job job;
  std::string output = "a.out";
  std::vector<std::string> files = {};
  std::vector<std::string> libraries = {};
  std::vector<std::string> folders = {};
  std::vector<std::string> llvm_options = {"slipway"};
  bool is_fast = false;
  bool keeps_files = false;
};

void read_code_option(StringRef option, Request& request) {
  Target& target = request.job.target;
  if (option.consume_front("mcpu="))
    target.chip = option;
  else if (option.consume_front("-mattr="))
    target.features.emplace_back(option);
  else if (option.consume_front("O"))
    option.getAsInteger(10, target.level);
  else if (option.starts_with("-"))
    request.llvm_options.emplace_back(option);
}

Request parse(ArrayRef<char*> words) {
  Request request;
  Job& job = request.job;
  while (!words.empty()) {
    StringRef word = words.consume_front();
    const auto value = [&](StringRef joined = {}) -> std::string {
      return joined.empty() && !words.empty() ? words.consume_front() : joined.str();
    };
    if (word.starts_with("--")) word = word.drop_front();
    if (word == "-o")
      request.output = value();
    else if (word == "-arch")
      job.target.chip = value();
    else if (word == "-mllvm")
      request.llvm_options.push_back(value());
    else if (is_contained({"-plugin", "-z", "-rpath", "-m"}, word))
      value();
    else if (word.consume_front("-plugin-opt="))
      read_code_option(word, request);
    else if (word.consume_front("-cuda-path="))
      job.toolkit = word;
    else if (word.consume_front("-slipway-ptxas="))
      job.ptxas_options.emplace_back(word);
    else if (word == "-slipway-speed")
      request.is_fast = true;
    else if (word == "-slipway-virtual")
      job.target.is_virtual = true;
    else if (word.starts_with("-save-temps"))
      request.keeps_files = true;
    else if (word == "-v")
      job.is_verbose = true;
    else if (word.consume_front("-L"))
      request.folders.push_back(value(word));
    else if (!word.starts_with("-lto-") && word.consume_front("-l"))
      request.libraries.push_back(value(word));
    else if (!word.starts_with("-"))
      request.files.emplace_back(word);
  }
  return request;
}

class Files {
 public:
  explicit Files(Job& job) : job_(job) {}

  void add(const std::string& path, bool is_optional = false) {
    auto file = MemoryBuffer::getFile(path);
    if (!file) or_exit(createFileError(path, file.getError()));
    const MemoryBufferRef contents = *buffers_.emplace_back(std::move(*file));
    if (identify_magic(contents.getBuffer()) != file_magic::archive)
      return job_.inputs.push_back({contents, is_optional});
    const object::Archive& archive = *archives_.emplace_back(or_exit(object::Archive::create(contents)));
    Error failure = Error::success();
    for (const object::Archive::Child& member : archive.children(failure))
      job_.inputs.push_back({or_exit(member.getMemoryBufferRef()), true});
    or_exit(std::move(failure));
  }

  void add_library(const std::string& name, ArrayRef<std::string> folders) {
    if (is_contained({"ompdevice", "c", "m"}, name)) return;  // The runtime stands for these.
    for (const std::string& folder : folders)
      if (const std::string path = folder + "/lib" + name + ".a"; sys::fs::exists(path)) return add(path);
    or_exit(createStringError("the device link cannot find lib" + name +
                              ".a; give its folder with -Xoffload-linker -L"));
  }

 private:
  Job& job_;
  std::vector<std::unique_ptr<MemoryBuffer>> buffers_;
  std::vector<std::unique_ptr<object::Archive>> archives_;
};

void link(Request request, const std::string& own_folder) {
  Job& job = request.job;
  Target& target = job.target;
  const bool is_nvidia = StringRef(target.chip).starts_with("sm_");
  target.triple = is_nvidia ? "nvptx64-nvidia-cuda" : "amdgcn-amd-amdhsa";
  if (is_nvidia && (target.is_virtual || target.features.empty())) target.features = {"+ptx80"};
  if (!is_nvidia && target.is_virtual)
    request.llvm_options.emplace_back("-amdgpu-enable-lower-module-lds=false");
  // Clang 20 asks for what is now always done.
  std::erase(request.llvm_options, "--nvptx-lower-global-ctor-dtor");
  const auto options =
      to_vector(map_range(request.llvm_options, [](const auto& each) { return each.c_str(); }));
  cl::ParseCommandLineOptions(static_cast<int>(options.size()), options.data());

  const std::string folder = own_folder + "/../clang-22/";
  job.pass_plugins = {folder + "slipway-repair.so"};
  if (request.is_fast) job.pass_plugins.push_back(folder + "slipway-speed.so");
  job.lld = SLIPWAY_LLD;
  if (request.keeps_files) job.kept_files = sys::path::filename(request.output);

  Files files(job);
  for (const std::string& path : request.files) files.add(path);
  for (const std::string& name : request.libraries) files.add_library(name, request.folders);
  files.add(folder + target.triple + "/image.bc");
  files.add(folder + target.triple + "/libompdevice.a");
  // Clang has added the math functions that its code calls, and Flang has not.
  if (const std::string math = job.toolkit + "/nvvm/libdevice/libdevice.10.bc";
      is_nvidia && !target.is_virtual && sys::fs::exists(math))
    files.add(math, true);

  const std::string image = or_exit(link_image(job));
  or_exit(writeToOutput(request.output, [&](raw_ostream& stream) {
    stream << image;
    return Error::success();
  }));
}

}  // namespace
}  // namespace slipway::link

int main(int count, char** words) {
  const llvm::InitLLVM llvm(count, words);
  const std::string self = llvm::sys::fs::getMainExecutable(words[0], nullptr);
  slipway::link::link(slipway::link::parse({words + 1, words + count}),
                      llvm::sys::path::parent_path(self).str());
}
