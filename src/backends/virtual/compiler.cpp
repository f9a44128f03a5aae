#include "backends/virtual/compiler.h"

#include <dlfcn.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/ExecutionEngine/Orc/ExecutionUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Transforms/IPO/ExpandVariadics.h>
#include <llvm/Transforms/Utils/Local.h>

#include "backends/virtual/rewriter.h"
#include "passes/common/calls.h"
#include "passes/common/kernels.h"
#include "protocol/image.h"
#include "support/sizes.h"

namespace slipway::virtual_gpu {

using namespace llvm;

namespace {

constexpr std::uint32_t shared_red_zone = 256;
constexpr const char* table_name = "slipway.table";

slipway::Error failure(llvm::Error error) {
  return {Errc::bad_image,
          "the virtual GPU could not compile the program's image: " + toString(std::move(error)),
          "rebuild the program"};
}

bool is_entry(const Function& function) {
  return !function.isDeclaration() && function.hasKernelCallingConv();
}

// llvm.global_ctors and llvm.global_dtors become a kernel each.
void add_lifetime_kernel(Module& module, StringRef list_name, const char* kernel_name, bool is_reversed) {
  GlobalVariable* list = module.getGlobalVariable(list_name);
  const auto* entries = list != nullptr ? dyn_cast<ConstantArray>(list->getInitializer()) : nullptr;
  const GlobalVariable* prologue = module.getGlobalVariable(protocol::prologue_symbol);
  if (entries == nullptr || prologue == nullptr) return;
  std::multimap<std::uint64_t, Value*> by_priority;
  for (const Value* entry : entries->operands())
    by_priority.emplace(cast<ConstantInt>(cast<User>(entry)->getOperand(0))->getZExtValue(),
                        cast<User>(entry)->getOperand(1));
  SmallVector<Value*> functions = to_vector(make_second_range(by_priority));
  if (is_reversed) std::ranges::reverse(functions);
  functions.insert(functions.begin(), prologue->getOperand(0));

  auto* type = FunctionType::get(Type::getVoidTy(module.getContext()), false);
  Function* kernel = Function::Create(type, GlobalValue::ExternalLinkage, kernel_name, module);
  kernel->setCallingConv(CallingConv::PTX_Kernel);
  IRBuilder<> builder(BasicBlock::Create(module.getContext(), "", kernel));
  for (Value* function : functions) builder.CreateCall(type, function);
  builder.CreateRetVoid();
}

// What remains is code, variables, and no constant that needs the running thread to work out.
void simplify(Module& module) {
  for (GlobalVariable& global : make_early_inc_range(module.globals()))
    if (global.getName().starts_with("llvm.")) global.eraseFromParent();
  for (GlobalAlias& alias : make_early_inc_range(module.aliases())) {
    alias.replaceAllUsesWith(alias.getAliasee());
    alias.eraseFromParent();
  }
  ModuleAnalysisManager analyses;
  ExpandVariadicsPass(ExpandVariadicsMode::Lowering).run(module, analyses);

  for (Function& function : module) {
    if (!function.isDeclaration()) removeUnreachableBlocks(function);
    for (Instruction& instruction : make_early_inc_range(instructions(function)))
      if (instruction.isLifetimeStartOrEnd() || isa<AssumeInst, NoAliasScopeDeclInst>(instruction))
        instruction.eraseFromParent();
  }
  SmallVector<Constant*> windowed;
  for (GlobalVariable& global : module.globals())
    for (User* user : global.users())
      if (global.getAddressSpace() == shared_address_space && isa<ConstantExpr>(user))
        windowed.push_back(cast<Constant>(user));
  // Null pointers keep no list of their users, so casts of them are found by looking at every operand.
  for (Function& function : module)
    for (Instruction& instruction : instructions(function))
      for (Value* operand : instruction.operands())
        if (auto* cast = dyn_cast<ConstantExpr>(operand); cast != nullptr &&
                                                          cast->getOpcode() == Instruction::AddrSpaceCast &&
                                                          isa<ConstantData>(cast->getOperand(0)))
          windowed.push_back(cast);
  convertUsersOfConstantsToInstructions(windowed, nullptr, true, true);
}

std::uint32_t max_threads_of(const Function& kernel) {
  std::uint32_t threads = 1024;
  kernel.getFnAttribute("nvvm.maxntid").getValueAsString().getAsInteger(10, threads);
  kernel.getFnAttribute("amdgpu-flat-work-group-size")
      .getValueAsString()
      .split(',')
      .second.getAsInteger(10, threads);
  return threads;
}

class JitImage final : public CompiledImage {
 public:
  explicit JitImage(Arena& memory) : memory_(memory) {}
  ~JitImage() override {
    for (const std::byte* variable : variables_) memory_.free(variable);
  }

  Status build(Module& module) {
    code.is_lock_step = module.getTargetTriple().isAMDGCN();
    code.lanes = passes::lane_count(module);
    add_lifetime_kernel(module, "llvm.global_ctors", constructors_kernel, false);
    add_lifetime_kernel(module, "llvm.global_dtors", destructors_kernel, true);
    simplify(module);
    place_shared_variables(module);
    const auto recursive = passes::recursive_functions(module);
    for (Function& function : module)
      if (!function.isDeclaration() && !is_entry(function) && function.hasAddressTaken())
        export_function(function, nullptr);
    if (auto placed = place_variables(module); !placed) return placed;

    use_host_stack(module);
    for (Function& function : module)
      if (!function.isDeclaration()) Rewriter(function, code, math_).rewrite(recursive.contains(&function));
    for (Function* kernel : to_vector(make_pointer_range(make_filter_range(module, is_entry))))
      add_entry(*kernel);
    return generate(module);
  }

 private:
  // The host code holds a table of addresses, each with something to do once it is known.
  void add_export(Constant& value, std::function<void(void*)> receive) {
    exports_.emplace_back(&value, std::move(receive));
  }

  void export_function(Function& function, KernelCode* kernel) {
    add_export(function, [this, kernel](void* address) {
      if (kernel != nullptr)
        kernel->entry = reinterpret_cast<decltype(kernel->entry)>(address);
      else
        code.function_addresses.push_back(address);
    });
  }

  // Every variable has its own offset, whichever kernels use it, with a red zone before it.
  void place_shared_variables(Module& module) {
    std::map<GlobalVariable*, SharedRange> ranges;
    std::uint32_t end = 0;
    for (GlobalVariable& global : module.globals()) {
      if (global.getAddressSpace() != shared_address_space) continue;
      const auto bytes = static_cast<std::uint32_t>(
          global.isDeclaration()
              ? 0
              : module.getDataLayout().getTypeAllocSize(global.getValueType()).getFixedValue());
      ranges[&global] = {round_up(end + shared_red_zone, shared_red_zone), bytes};
      end = ranges[&global].start + bytes;
    }
    code.dynamic_shared_start = round_up(end + shared_red_zone, shared_red_zone);

    for (Function& function : make_filter_range(module, is_entry)) {
      KernelCode& kernel = code.kernels[function.getName().str()];
      kernel.parameter_count = function.arg_size();
      kernel.max_threads = max_threads_of(function);
      const auto reached = passes::reachable_from(function);
      for (const Function* callee : reached) kernel.frame_bytes += frame_bytes(*callee);
      for (const auto& [global, range] : ranges)
        if (any_of(global->users(), [&](User* user) {
              return isa<Instruction>(user) && reached.contains(cast<Instruction>(user)->getFunction());
            }))
          kernel.shared_variables.push_back(range);
    }
    for (const auto& [global, range] : ranges)
      replace(*global, range.bytes > 0 ? range.start : code.dynamic_shared_start);
  }

  Status place_variables(Module& module) {
    for (GlobalVariable* global : to_vector(make_pointer_range(module.globals()))) {
      const std::size_t bytes = module.getDataLayout().getTypeAllocSize(global->getValueType());
      if (global->isDeclaration() && !global->use_empty())
        return slipway::Error{Errc::bad_image,
                              "device code uses the variable " + global->getName().str() +
                                  ", which no file of the program defines for the device",
                              "put its definition in a declare target region"};
      std::byte* start = memory_.allocate(bytes);
      if (start == nullptr)
        return slipway::Error{Errc::out_of_memory,
                              "the virtual GPU has no room for the variable " + global->getName().str()};
      variables_.push_back(start);
      code.globals[global->getName().str()] = {as_device_address(start), bytes};
      if (global->hasInitializer() && global->getInitializer()->isNullValue()) {
        std::memset(start, 0, bytes);
      } else if (global->hasInitializer() && !isa<UndefValue>(global->getInitializer())) {
        auto* contents =
            new GlobalVariable(module, global->getValueType(), true, GlobalValue::PrivateLinkage,
                               global->getInitializer(), "", nullptr, GlobalValue::NotThreadLocal, 0);
        add_export(*contents, [start, bytes](const void* address) { std::memcpy(start, address, bytes); });
      }
      replace(*global, bits(start));
    }
    return {};
  }

  static void replace(GlobalVariable& global, std::uintptr_t address) {
    Type* pointer = global.getType();
    global.replaceAllUsesWith(ConstantExpr::getIntToPtr(
        ConstantInt::get(global.getDataLayout().getIntPtrType(pointer), address), pointer));
    global.eraseFromParent();
  }

  // Structures keep the GPU's layout, and AMD's shared and private pointers their 32 bits.
  static void use_host_stack(Module& module) {
    SmallVector<StringRef> parts;
    const std::string layout = module.getDataLayoutStr();
    StringRef(layout).split(parts, '-');
    erase_if(parts, [](StringRef part) { return StringRef("SAGnm").contains(part.front()); });
    module.setDataLayout(join(parts, "-") + "-m:e-n8:16:32:64-S128");
  }

  void add_entry(Function& kernel) {
    IRBuilder<> builder(kernel.getContext());
    Function* entry = Function::Create(FunctionType::get(builder.getVoidTy(), builder.getPtrTy(), false),
                                       GlobalValue::InternalLinkage, "entry", kernel.getParent());
    builder.SetInsertPoint(BasicBlock::Create(kernel.getContext(), "", entry));
    SmallVector<Value*> arguments;
    for (const Argument& parameter : kernel.args())
      arguments.push_back(builder.CreateLoad(
          parameter.getType(),
          builder.CreateConstGEP1_32(builder.getInt64Ty(), entry->getArg(0), parameter.getArgNo())));
    builder.CreateCall(&kernel, arguments);
    builder.CreateRetVoid();
    export_function(*entry, &code.kernels.at(kernel.getName().str()));
  }

  void make_host_module(Module& module, const Triple& triple) {
    module.setTargetTriple(triple);
    StripDebugInfo(module);
    for (NamedMDNode& metadata : make_early_inc_range(module.named_metadata())) metadata.eraseFromParent();
    for (Function& function : make_early_inc_range(module)) {
      if (function.isDeclaration()) {
        if (!function.isIntrinsic() || function.use_empty()) {
          function.replaceAllUsesWith(Constant::getNullValue(function.getType()));
          function.eraseFromParent();
        }
        continue;
      }
      // Unnamed, so that the program's own memcpy or malloc cannot stand in for the host's.
      function.setName("");
      function.setComdat(nullptr);
      function.setLinkage(GlobalValue::InternalLinkage);
      function.setCallingConv(CallingConv::C);
      function.setAttributes(function.getAttributes().removeFnAttributes(module.getContext()));
      function.addFnAttr(Attribute::NoUnwind);
      for (Argument& parameter : function.args()) parameter.removeAttr(Attribute::StructRet);
    }
    Constant* table =
        ConstantArray::get(ArrayType::get(PointerType::getUnqual(module.getContext()), exports_.size()),
                           to_vector(make_first_range(exports_)));
    new GlobalVariable(module, table->getType(), true, GlobalValue::ExternalLinkage, table, table_name);
  }

  Status generate(Module& module) {
    auto host = orc::JITTargetMachineBuilder::detectHost();
    if (!host) return failure(host.takeError());
    // The code is already optimised, and most of its time goes to the checks.
    host->setCodeGenOptLevel(CodeGenOptLevel::None)
        .setRelocationModel(Reloc::PIC_)
        .setCodeModel(CodeModel::Small);
    make_host_module(module, host->getTargetTriple());
    std::string problems;
    if (raw_string_ostream stream(problems); verifyModule(module, &stream))
      return failure(createStringError(problems));

    auto machine = host->createTargetMachine();
    if (!machine) return failure(machine.takeError());
    auto object = orc::SimpleCompiler(**machine)(module);
    if (!object) return failure(object.takeError());
    auto jit = orc::LLJITBuilder()
                   .setJITTargetMachineBuilder(*host)
                   .setLinkProcessSymbolsByDefault(false)
                   .setPlatformSetUp(orc::setUpInactivePlatform)
                   .create();
    if (!jit) return failure(jit.takeError());
    jit_ = std::move(*jit);

    // The code generator's own calls go to the C, math and compiler libraries that this library links.
    Dl_info self;
    dladdr(reinterpret_cast<void*>(&max_threads_of), &self);
    auto libraries = orc::DynamicLibrarySearchGenerator::Load(self.dli_fname, 0);
    if (!libraries) return failure(libraries.takeError());
    jit_->getMainJITDylib().addGenerator(std::move(*libraries));
    if (auto added = jit_->addObjectFile(std::move(*object))) return failure(std::move(added));
    auto table = jit_->lookup(table_name);
    if (!table) return failure(table.takeError());

    for (const auto& [index, entry] : enumerate(exports_)) entry.second(table->toPtr<void**>()[index]);
    exports_.clear();
    std::ranges::sort(code.function_addresses);
    return {};
  }

  Arena& memory_;
  std::vector<std::byte*> variables_;
  std::deque<MathFunction> math_;
  std::vector<std::pair<Constant*, std::function<void(void*)>>> exports_;
  std::unique_ptr<orc::LLJIT> jit_;
};

}  // namespace

Result<std::unique_ptr<CompiledImage>> compile(backend::Image image, Arena& memory) {
  [[maybe_unused]] static const bool is_initialised =
      !InitializeNativeTarget() && !InitializeNativeTargetAsmPrinter();
  LLVMContext context;
  auto module =
      parseBitcodeFile({{reinterpret_cast<const char*>(image.data()), image.size()}, "image"}, context);
  if (!module) return failure(module.takeError());
  auto compiled = std::make_unique<JitImage>(memory);
  if (auto built = compiled->build(**module); !built) return built.error();
  return compiled;
}

}  // namespace slipway::virtual_gpu
