# The target weft_mlir: LLVM, MLIR and LLD as static archives. MLIR's own CMake targets would bring
# in the shared libLLVM, which is slower to load and clashes with any other LLVM in the process.

find_path(WEFT_LLVM_ROOT include/mlir/IR/Operation.h HINTS /usr/lib/llvm-22 REQUIRED
          DOC "The prefix of LLVM, MLIR and LLD 22")
file(STRINGS ${WEFT_LLVM_ROOT}/include/llvm/Config/llvm-config.h major REGEX "LLVM_VERSION_MAJOR")
if(NOT major MATCHES " 22$")
  message(FATAL_ERROR "Weft needs LLVM 22, but ${WEFT_LLVM_ROOT} has: ${major}")
endif()
find_program(WEFT_TBLGEN mlir-tblgen PATHS ${WEFT_LLVM_ROOT}/bin NO_DEFAULT_PATH REQUIRED)
find_library(WEFT_ZSTD zstd REQUIRED)

# The linker takes only the members that are used.
file(GLOB archives ${WEFT_LLVM_ROOT}/lib/libMLIR*.a ${WEFT_LLVM_ROOT}/lib/libLLVM*.a)
list(FILTER archives EXCLUDE REGEX "Test|TableGen|Tblgen|Exegesis|Fuzz|CAPI")
list(APPEND archives ${WEFT_LLVM_ROOT}/lib/liblldELF.a ${WEFT_LLVM_ROOT}/lib/liblldCommon.a)

add_library(weft_mlir INTERFACE)
target_include_directories(weft_mlir SYSTEM INTERFACE ${WEFT_LLVM_ROOT}/include)
target_link_libraries(weft_mlir INTERFACE ${archives} ZLIB::ZLIB ${WEFT_ZSTD} ${CMAKE_DL_LIBS})
target_link_options(weft_mlir INTERFACE -fuse-ld=lld -B${WEFT_LLVM_ROOT}/bin
                    LINKER:--gc-sections,--build-id,--as-needed)
set(WEFT_LLVM_ARCHIVES ${archives})

# weft_tablegen(<target> <input.td> <output> <flag>...): generates "weft/generated/<output>".
function(weft_tablegen target input output)
  set(root ${PROJECT_BINARY_DIR}/generated/${target})
  set(path ${root}/weft/generated/${output})
  file(MAKE_DIRECTORY ${root}/weft/generated)
  add_custom_command(
    OUTPUT ${path}
    COMMAND ${WEFT_TBLGEN} ${ARGN} -I ${WEFT_LLVM_ROOT}/include -I ${CMAKE_CURRENT_SOURCE_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/${input} -o ${path} -d ${path}.d
    DEPFILE ${path}.d
    DEPENDS ${input})
  target_sources(${target} PRIVATE ${path})
  target_include_directories(${target} SYSTEM PUBLIC ${root})
endfunction()
