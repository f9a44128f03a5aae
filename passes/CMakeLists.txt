# The plugins are built for each LLVM, and take its symbols from the compiler or linker that loads them. Nearly all of
# their time is spent inside LLVM, so optimising them would only slow our build.
add_compile_options(-O0 -fvisibility=hidden $<$<BOOL:${SLIPWAY_CHECK_PASSES}>:-UNDEBUG>)

foreach(part common frontend repair speed)
  file(GLOB ${part} CONFIGURE_DEPENDS ${part}/*.cpp)
endforeach()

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
