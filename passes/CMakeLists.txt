# The plugins are built for each LLVM, and take its symbols from the compiler or linker that loads them. Nearly all of
# their time is spent inside LLVM, so optimising them would only slow our build.
add_compile_options(-O0 -fvisibility=hidden $<$<BOOL:${SLIPWAY_CHECK_PASSES}>:-UNDEBUG>)

foreach(part common frontend repair speed)
  file(GLOB ${part} CONFIGURE_DEPENDS ${part}/*.cpp)
endforeach()

if(SLIPWAY_HAS_FLANG)
  file(GLOB flang CONFIGURE_DEPENDS flang/*.cpp)
  add_library(slipway_flang MODULE ${flang})
  target_link_libraries(slipway_flang PRIVATE slipway_llvm_22)
  # It must share Flang's list of plugins, and agree with it on the layout of its classes.
  target_compile_options(slipway_flang PRIVATE -fvisibility=default -DNDEBUG)
  target_compile_definitions(slipway_flang PRIVATE FLANG_LITTLE_ENDIAN=1)
  set_target_properties(slipway_flang PROPERTIES PREFIX "" OUTPUT_NAME slipway-flang LIBRARY_OUTPUT_DIRECTORY ${SLIPWAY_LIB_DIR}/clang-22)
  set_property(GLOBAL APPEND PROPERTY slipway_plugins slipway_flang)
  # Flang's headers for semantic analysis do not compile as any later standard.
  set_source_files_properties(flang/plugin.cpp PROPERTIES COMPILE_OPTIONS -std=c++17)
  set(mlir ${flang})
  list(FILTER mlir EXCLUDE REGEX "plugin|directives")
  set_source_files_properties(${mlir} PROPERTIES UNITY_GROUP mlir)
  set_target_properties(slipway_flang PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endif()

foreach(version ${SLIPWAY_LLVM_VERSIONS})
  set(headers slipway_llvm_${version})
  add_library(${headers} INTERFACE)
  target_include_directories(${headers} SYSTEM INTERFACE ${SLIPWAY_LLVM_PREFIX_${version}}/include)
  target_include_directories(${headers} INTERFACE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${headers} INTERFACE SLIPWAY_VERSION="${PROJECT_VERSION}"
                                                  SLIPWAY_CHECK_PASSES=$<BOOL:${SLIPWAY_CHECK_PASSES}>)

  set(shared slipway_pass_common_${version})
  add_library(${shared} STATIC ${common})
  target_link_libraries(${shared} PUBLIC ${headers})
  target_precompile_headers(${shared} PRIVATE <llvm/Analysis/LoopInfo.h> <llvm/Analysis/ValueTracking.h>
                            <llvm/IR/Dominators.h> <llvm/IR/IRBuilder.h> <llvm/IR/IntrinsicInst.h> <llvm/IR/Module.h>
                            <llvm/IR/PatternMatch.h> <llvm/Transforms/Utils/BasicBlockUtils.h> <expected>)
  set(targets ${shared})
  foreach(plugin frontend repair speed)
    set(target slipway_${plugin}_${version})
    add_library(${target} MODULE ${${plugin}})
    if(plugin STREQUAL "frontend")
      target_link_libraries(${target} PRIVATE ${headers})
      # Clang's headers take longer to read than all of its files take to compile.
      set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    else()
      target_link_libraries(${target} PRIVATE ${shared})
      target_precompile_headers(${target} REUSE_FROM ${shared})
    endif()
    set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME slipway-${plugin} DEFINE_SYMBOL ""
                                               LIBRARY_OUTPUT_DIRECTORY ${SLIPWAY_LIB_DIR}/clang-${version})
    set_property(GLOBAL APPEND PROPERTY slipway_plugins ${target})
    list(APPEND targets ${target})
  endforeach()
  # Tools such as clang-tidy should see each file once.
  if(NOT version EQUAL 22)
    set_target_properties(${targets} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endforeach()
