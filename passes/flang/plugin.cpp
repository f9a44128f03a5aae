// Flang's plugins cannot join a compilation, only replace it. So this one runs Flang's own steps, with the
// repairs between them.
#include <flang/Frontend/CompilerInstance.h>
#include <flang/Frontend/FrontendActions.h>
#include <flang/Frontend/FrontendPluginRegistry.h>
#include <flang/Lower/Bridge.h>
#include <flang/Optimizer/Dialect/Support/FIRContext.h>
#include <flang/Optimizer/OpenMP/Passes.h>
#include <flang/Optimizer/Passes/Pipelines.h>
#include <flang/Optimizer/Support/InitFIR.h>
#include <flang/Optimizer/Support/Utils.h>
#include <flang/Parser/parsing.h>
#include <flang/Tools/CrossToolHelpers.h>
#include <mlir/IR/Verifier.h>

#include "passes/flang/repairs.h"

namespace slipway::flang {
namespace {

namespace frontend = Fortran::frontend;
using Output = frontend::BackendActionTy;

// Flang's passes, as they run over device code.
void run_device_pass(llvm::function_ref<void()> run, llvm::StringRef name, mlir::ModuleOp module) {
  // It would call the host's math library.
  if (name == "convert-complex-pow") return;
  const llvm::Triple triple = fir::getTargetTriple(module);
  // Flang knows how to pass complex numbers only to AMD's functions.
  if (name == "target-rewrite") fir::setTargetTriple(module, "amdgcn-amd-amdhsa");
  run();
  fir::setTargetTriple(module, triple.str());
  if (name != "lower-workdistribute") return;
  mark_schedules(module);
  simplify_assignments(module);
}

void watch_passes(mlir::MLIRContext& context, bool is_for_device) {
  context.registerActionHandler([=](llvm::function_ref<void()> run, const mlir::tracing::Action& action) {
    const auto* pass = llvm::dyn_cast<mlir::PassExecutionAction>(&action);
    if (pass == nullptr) return run();
    const llvm::StringRef name = pass->getPass().getArgument();
    const auto module = llvm::dyn_cast<mlir::ModuleOp>(pass->getOp());
    is_for_device&& module ? run_device_pass(run, name, module) : run();
    if (name == "simplify-hlfir-intrinsics") allow_negative_indices(pass->getOp());
  });
}

class Compilation final : public frontend::CodeGenAction {
 public:
  explicit Compilation(Output output) : CodeGenAction(output) {}

 private:
  bool beginSourceFileAction() override {
    // Flang's default has no `target`.
    auto& language = getInstance().getInvocation().getLangOpts();
    if (language.OpenMPVersion == 31) language.OpenMPVersion = 52;
    if (!runPrescan()) return false;
    notes_ = rewrite_directives(getInstance().getParsing(), language.OpenMPVersion);
    if (notes_.has_workdistribute) language.OpenMPVersion = std::max(language.OpenMPVersion, 60U);
    if (!runParse(/*emitMessages=*/false) || !analyse() || !generateRtTypeTables()) return false;
    llvmCtx = std::make_unique<llvm::LLVMContext>();
    lower();
    if (!has_failed_ && repair()) return true;
    clang::DiagnosticsEngine& diagnostics = getInstance().getDiagnostics();
    diagnostics.Report(diagnostics.getCustomDiagID(clang::DiagnosticsEngine::Error, "Could not compile %0"))
        << getCurrentFileOrBufferName();
    return false;
  }

  [[nodiscard]] bool is_for_device() const {
    return getInstance().getInvocation().getLangOpts().OpenMPIsTargetDevice;
  }

  bool analyse() {
    frontend::CompilerInstance& compiler = getInstance();
    Fortran::semantics::SemanticsContext& context = compiler.createNewSemanticsContext();
    context.messages().Annex(std::move(compiler.getParsing().messages()));
#ifdef __x86_64__
    // The device's compilation reads the host's code and modules too, so it needs the host's kinds.
    context.targetCharacteristics().EnableType(Fortran::common::TypeCategory::Real, 10, 16, 16);
    context.targetCharacteristics().EnableType(Fortran::common::TypeCategory::Complex, 10, 32, 16);
#endif
    compiler.setSemantics(
        std::make_unique<Fortran::semantics::Semantics>(context, *compiler.getParsing().parseTree()));
    compiler.getSemantics().set_hermeticModuleFileOutput(
        compiler.getInvocation().getHermeticModuleFileOutput());
    compiler.getSemantics().Perform();
    if (reportFatalSemanticErrors()) return false;
    // The host's compilation has printed the warnings.
    if (!is_for_device()) compiler.getSemantics().EmitMessages(compiler.getSemaOutputStream());
    return true;
  }

  void lower() {
    frontend::CompilerInvocation& options = getInstance().getInvocation();
    Fortran::semantics::SemanticsContext& semantics = getInstance().getSemanticsContext();
    mlir::DialectRegistry extensions;
    fir::omp::registerOpenMPExtensions(extensions);
    mlirCtx = std::make_unique<mlir::MLIRContext>(extensions);
    fir::support::loadDialects(*mlirCtx);
    fir::support::registerLLVMTranslation(*mlirCtx);
    fir::KindMapping kinds(mlirCtx.get(), llvm::ArrayRef(fir::fromDefaultKinds(semantics.defaultKinds())));
    auto bridge = Fortran::lower::LoweringBridge::create(
        *mlirCtx, semantics, semantics.defaultKinds(), semantics.intrinsics(),
        semantics.targetCharacteristics(), getInstance().getParsing().allCooked(),
        options.getTargetOpts().triple, kinds, options.getLoweringOpts(),
        options.getFrontendOpts().envDefaults, options.getFrontendOpts().features,
        getInstance().getTargetMachine(), options.getTargetOpts(), options.getCodeGenOpts());
    // Flang goes on after some errors, and ends with success. Its warnings here are about its own choices.
    mlirCtx->getDiagEngine().registerHandler([this](mlir::Diagnostic& message) {
      has_failed_ |= message.getSeverity() == mlir::DiagnosticSeverity::Error;
      return mlir::success(message.getSeverity() != mlir::DiagnosticSeverity::Error);
    });
    options.getLangOpts().OpenMPForceUSM |= notes_.requires_unified_memory;
    setOffloadModuleInterfaceAttributes(bridge.getModule(), options.getLangOpts());
    setOpenMPVersionAttribute(bridge.getModule(), options.getLangOpts().OpenMPVersion);
    if (options.getLangOpts().FastRealMod)
      bridge.getModule()->setAttr("fir.fast_real_mod", mlir::BoolAttr::get(mlirCtx.get(), true));
    // For a GPU, Flang would stop at any reduction of an array whose size varies.
    auto module = llvm::cast<mlir::omp::OffloadModuleInterface>(*bridge.getModule());
    const bool is_gpu = module.getIsGPU();
    module.setIsGPU(false);
    bridge.lower(*getInstance().getParsing().parseTree(), semantics);
    module.setIsGPU(is_gpu);
    if (is_gpu) keep_copies_on_stack(bridge.getModule());
    mlirModule = bridge.getModuleAndRelease();
  }

  bool run_passes(llvm::function_ref<void(mlir::PassManager&)> add) {
    mlir::PassManager passes(mlirCtx.get(), mlir::ModuleOp::getOperationName(),
                             mlir::PassManager::Nesting::Implicit);
    (void)mlir::applyPassManagerCLOptions(passes);
    passes.enableVerifier(false);
    add(passes);
    return passes.run(*mlirModule).succeeded() && !has_failed_;
  }

  bool repair() {
    using Mapping = frontend::CodeGenOptions::DoConcurrentMappingKind;
    const Mapping mapping = getInstance().getInvocation().getCodeGenOpts().getDoConcurrentMapping();
    if (mapping != Mapping::DCMK_None && !run_passes([&](mlir::PassManager& passes) {
          passes.addPass(flangomp::createDoConcurrentConversionPass(mapping == Mapping::DCMK_Device));
        }))
      return false;
    lower_workdistribute(*mlirModule);
    repair_clauses(*mlirModule, notes_);
    if (is_for_device()) {
      keep_named_procedures(*mlirModule);
      mark_sequential_code(*mlirModule);
    }
    map_data_constructs(*mlirModule, notes_);
    pass_variables_to_regions(*mlirModule, notes_);
    if (!run_passes([&](mlir::PassManager& passes) {
          fir::createOpenMPFIRPassPipeline(passes, {is_for_device(), Mapping::DCMK_None});
        }))
      return false;
    if (!is_for_device()) limit_host_teams(*mlirModule);
    repair_reductions(*mlirModule);
    if (is_for_device()) reduce_on_main_threads(*mlirModule);
    watch_passes(*mlirCtx, is_for_device());
    if (has_failed_ || mlir::verify(*mlirModule).failed()) return false;
    if (action == Output::Backend_EmitHLFIR) return true;
    const bool prints = !is_for_device() && prints_on_device(*mlirModule);
    generateLLVMIR();
    if (!llvmModule || has_failed_) return false;
    share_loops_within_team(*llvmModule);
    name_places(*llvmModule);
    if (prints) register_output(*llvmModule);
    return true;
  }

  Notes notes_;
  bool has_failed_ = false;
};

template <Output output>
class Plugin final : public frontend::PluginParseTreeAction {
  bool beginSourceFileAction() override {
    return compilation_.beginSourceFile(getInstance(), getCurrentInput());
  }
  void executeAction() override { llvm::consumeError(compilation_.execute()); }

  Compilation compilation_{output};
};

// Each is named after the option that it stands for.
template <Output output>
using Add = frontend::FrontendPluginRegistry::Add<Plugin<output>>;
const Add<Output::Backend_EmitObj> object("slipway-emit-obj", "");
const Add<Output::Backend_EmitAssembly> assembly("slipway-S", "");
const Add<Output::Backend_EmitBC> bitcode("slipway-emit-llvm-bc", "");
const Add<Output::Backend_EmitLL> text("slipway-emit-llvm", "");
const Add<Output::Backend_EmitHLFIR> hlfir("slipway-emit-hlfir", "");

}  // namespace
}  // namespace slipway::flang
