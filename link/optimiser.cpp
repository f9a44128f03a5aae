#include "link/optimiser.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/LTO/LTO.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/WithColor.h>

#include "link/missing_symbols.h"
#include "protocol/driver.h"

namespace slipway::link {
namespace {

using namespace llvm;

struct Unit {
  Input input;
  std::unique_ptr<lto::InputFile> bitcode = {};
  SmallVector<std::pair<StringRef, bool>> definitions = {};  // And whether each is weak.
  SmallVector<StringRef> needs = {};
};

Expected<Unit> read(const Input& input) {
  Unit unit{input};
  if (identify_magic(input.contents.getBuffer()) == file_magic::bitcode) {
    if (Error failure = lto::InputFile::create(input.contents).moveInto(unit.bitcode)) return failure;
    for (const auto& symbol : unit.bitcode->symbols())
      if (!symbol.isUndefined())
        unit.definitions.emplace_back(symbol.getName(), symbol.isWeak() || symbol.isCommon());
      else if (!symbol.isWeak())
        unit.needs.push_back(symbol.getName());
    return unit;
  }
  auto object = object::ObjectFile::createObjectFile(input.contents);
  if (!object) return createFileError(input.contents.getBufferIdentifier(), object.takeError());
  for (const object::SymbolRef symbol : (*object)->symbols()) {
    const auto flags = expectedToOptional(symbol.getFlags()).value_or(0);
    const StringRef name = expectedToOptional(symbol.getName()).value_or("");
    if ((flags & object::SymbolRef::SF_Undefined) != 0)
      unit.needs.push_back(name);
    else if ((flags & object::SymbolRef::SF_Global) != 0)
      unit.definitions.emplace_back(name, (flags & object::SymbolRef::SF_Weak) != 0);
  }
  return unit;
}

// The usual rules: a strong definition beats a weak one, and an archive gives only what is missing.
class Symbols {
 public:
  Expected<std::vector<Unit*>> choose(std::vector<Unit>& units) {
    std::vector<Unit*> chosen;
    const auto is_missing = [&](auto definition) {
      return needed_.contains(definition.first) && !definitions_.contains(definition.first);
    };
    for (const bool takes_optional : {false, true})
      for (std::size_t before = SIZE_MAX; std::exchange(before, chosen.size()) != chosen.size();)
        for (Unit& unit : units) {
          if (unit.input.is_optional != takes_optional || is_contained(chosen, &unit) ||
              (takes_optional && none_of(unit.definitions, is_missing)))
            continue;
          if (Error failure = add(unit)) return failure;
          chosen.push_back(&unit);
        }
    return chosen;
  }

  [[nodiscard]] lto::SymbolResolution resolve(const Unit& unit, const lto::InputFile::Symbol& symbol) const {
    const bool is_for_host =
        symbol.getVisibility() != GlobalValue::HiddenVisibility && !symbol.canBeOmittedFromSymbolTable() &&
        !symbol.getName().starts_with("__nv");  // NVIDIA's math library exports everything.
    lto::SymbolResolution resolution;
    resolution.Prevailing = !symbol.isUndefined() && definitions_.lookup(symbol.getName()).unit == &unit;
    resolution.ExportDynamic = is_for_host;
    resolution.VisibleToRegularObj =
        (resolution.Prevailing && is_for_host) || needed_by_machine_code_.contains(symbol.getName());
    resolution.FinalDefinitionInLinkageUnit = true;
    return resolution;
  }

 private:
  struct Definition {
    const Unit* unit = nullptr;
    bool is_weak = true;
  };

  Error add(const Unit& unit) {
    for (const auto& [name, is_weak] : unit.definitions) {
      Definition& known = definitions_[name];
      if (!is_weak && !known.is_weak && !name.starts_with("llvm."))
        return createStringError("the device code defines '" + name + "' twice");
      if (known.unit == nullptr || !is_weak) known = {&unit, is_weak};
    }
    needed_.insert_range(unit.needs);
    if (!unit.bitcode) needed_by_machine_code_.insert_range(unit.needs);
    return Error::success();
  }

  StringMap<Definition> definitions_;
  StringSet<> needed_;
  StringSet<> needed_by_machine_code_;
};

// ptxas cannot optimise code that has more debug information than lines, and Flang has no option for that.
void keep_only_lines(Module& module) {
  if (all_of(module.debug_compile_units(), [](const auto* unit) { return unit->isDebugDirectivesOnly(); }))
    return;
  stripNonLineTableDebugInfo(module);
  DebugInfoFinder found;
  found.processModule(module);
  NamedMDNode* units = module.getOrInsertNamedMetadata("llvm.dbg.cu");
  units->clearOperands();
  DenseMap<DICompileUnit*, DICompileUnit*> replacements;
  for (DICompileUnit* unit : found.compile_units())
    units->addOperand(replacements[unit] = DICompileUnit::getDistinct(
                          module.getContext(), unit->getSourceLanguage(), unit->getFile(),
                          unit->getProducer(), true, "", 0, "", DICompileUnit::DebugDirectivesOnly, nullptr,
                          nullptr, nullptr, nullptr, nullptr, 0, false, false,
                          DICompileUnit::DebugNameTableKind::None, false, "", ""));
  for (DISubprogram* function : found.subprograms())
    if (function->getUnit() != nullptr) function->replaceUnit(replacements.lookup(function->getUnit()));
}

// The host looks up only kernels and variables. Flang's modules also export what is left of host code.
void hide_functions(Module& module) {
  for (Function& function : module)
    if (!function.isDeclarationForLinker() && !function.hasKernelCallingConv()) {
      function.setComdat(nullptr);
      function.setLinkage(GlobalValue::InternalLinkage);
    }
}

void collect_ptxas_options(const Module& module, std::vector<std::string>& options) {
  StringSet<> lists;
  for (const Function& function : module)
    if (const StringRef list = function.getFnAttribute(protocol::ptxas_options_attribute).getValueAsString();
        !list.empty() && lists.insert(list).second)
      append_range(options, map_range(split(list, '\n'), [](StringRef option) { return option.str(); }));
}

// Returns whether it is an error.
bool print(const DiagnosticInfo& diagnostic) {
  // The only linker warnings are that bitcode from other versions names another data layout.
  if (diagnostic.getKind() == DK_Linker && diagnostic.getSeverity() == DS_Warning) return false;
  DiagnosticPrinterRawOStream printer(
      errs() << "slipway: " << LLVMContext::getDiagnosticMessagePrefix(diagnostic.getSeverity()) << ": ");
  diagnostic.print(printer);
  errs() << '\n';
  return diagnostic.getSeverity() == DS_Error;
}

}  // namespace

Expected<Optimised> optimise(const Job& job) {
  InitializeAllTargetInfos();
  InitializeAllTargets();
  InitializeAllTargetMCs();
  InitializeAllAsmPrinters();
  InitializeAllAsmParsers();
  std::vector<Unit> units;
  for (const Input& input : job.inputs)
    if (Error failure = read(input).moveInto(units.emplace_back())) return failure;
  Symbols symbols;
  auto chosen = symbols.choose(units);
  if (!chosen) return chosen.takeError();

  const Target& target = job.target;
  const bool is_nvidia = Triple(target.triple).isNVPTX();
  const bool has_machine_code = any_of(*chosen, [](const Unit* unit) { return !unit->bitcode; });
  Optimised result;
  SmallString<0> code;
  bool has_failed = false;
  lto::Config config;
  config.OverrideTriple = target.triple;
  config.CPU = target.chip;
  config.MAttrs = target.features;
  config.OptLevel = target.level;
  config.CGOptLevel = CodeGenOpt::getLevel(static_cast<int>(target.level)).value_or(CodeGenOptLevel::Default);
  config.CGFileType = is_nvidia ? CodeGenFileType::AssemblyFile : CodeGenFileType::ObjectFile;
  config.PassPlugins = job.pass_plugins;
  config.DiagHandler = [&](const DiagnosticInfo& diagnostic) { has_failed |= print(diagnostic); };
  config.PostInternalizeModuleHook = [&](unsigned, const Module& module) {
    if (!has_machine_code) hide_functions(const_cast<Module&>(module));
    collect_ptxas_options(module, result.ptxas_options);
    return true;
  };
  config.PreCodeGenModuleHook = [&](unsigned, const Module& module) {
    if (!has_failed && !has_machine_code) has_failed = report_missing_symbols(module, target.is_virtual);
    if (raw_svector_ostream stream(code); target.is_virtual)
      WriteBitcodeToFile(module, stream);
    else if (is_nvidia && target.level > 0)
      keep_only_lines(const_cast<Module&>(module));
    return !target.is_virtual && !has_failed;
  };
  if (!job.kept_files.empty())
    if (Error failure = config.addSaveTemps(job.kept_files + ".")) return failure;

  lto::LTO linker(std::move(config));
  for (Unit* unit : *chosen) {
    if (!unit->bitcode) {
      result.machine_code.push_back(unit->input.contents);
      continue;
    }
    const auto resolutions = map_to_vector(
        unit->bitcode->symbols(), [&](const auto& symbol) { return symbols.resolve(*unit, symbol); });
    if (Error failure = linker.add(std::move(unit->bitcode), resolutions)) return failure;
  }
  if (Error failure = linker.run([&](unsigned, const Twine&) {
        return std::make_unique<CachedFileStream>(std::make_unique<raw_svector_ostream>(code));
      }))
    return failure;
  if (has_failed) return createStringError("the device code could not be linked");
  result.code = code.str();
  return result;
}

}  // namespace slipway::link
