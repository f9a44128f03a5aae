#include "tools/driver/command_line.h"

#include <llvm/Option/ArgList.h>
#include <llvm/Support/CommandLine.h>

#include "tools/driver/programs.h"

namespace slipway::driver {

CommandLine::CommandLine(std::span<char*> arguments, Language language) {
  llvm::SmallVector<const char*> words(arguments.begin(), arguments.end());
  llvm::BumpPtrAllocator memory;
  if (llvm::Error failure =
          llvm::cl::ExpansionContext(memory, llvm::cl::TokenizeGNUCommandLine).expandResponseFiles(words))
    refuse(toString(std::move(failure)));
  unsigned incomplete = 0;
  unsigned missing = 0;
  const llvm::opt::InputArgList parsed = clang::getDriverOptTable().ParseArgs(
      words, incomplete, missing,
      llvm::opt::Visibility(language == Language::fortran ? FlangOption : ClangOption));
  if (missing > 0) refuse(std::string("the option ") + words[incomplete] + " lacks its value");

  const std::vector<const llvm::opt::Arg*> found(parsed.begin(), parsed.end());
  for (std::size_t index = 0; index < found.size(); ++index) {
    const llvm::opt::Arg& each = *found[index];
    const std::size_t end = index + 1 < found.size() ? found[index + 1]->getIndex() : words.size();
    options.push_back({static_cast<ID>(each.getOption().getID()),
                       {each.getValues().begin(), each.getValues().end()},
                       {words.begin() + each.getIndex(), words.begin() + end}});
  }
}

bool CommandLine::has(std::initializer_list<ID> ids) const {
  return llvm::any_of(options, [&](const Option& option) { return llvm::is_contained(ids, option.id); });
}

std::string CommandLine::value_of(ID id) const {
  for (const Option& option : llvm::reverse(options))
    if (option.id == id) return option.value();
  return {};
}

std::vector<Option> CommandLine::take(std::initializer_list<ID> ids) {
  std::vector<Option> taken;
  std::erase_if(options, [&](const Option& option) {
    return llvm::is_contained(ids, option.id) && (taken.push_back(option), true);
  });
  return taken;
}

std::string CommandLine::take_last_of(std::initializer_list<std::string_view> spellings) {
  std::string last;
  std::erase_if(options, [&](const Option& option) {
    return llvm::is_contained(spellings, option.words.front()) && (last = option.words.front(), true);
  });
  return last;
}

Words CommandLine::words() const {
  Words all;
  for (const Option& option : options) all.append_range(option.words);
  return all;
}

}  // namespace slipway::driver
