cmake_minimum_required(VERSION 3.22)
file(STRINGS base/version.h version_line REGEX "kVersion")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(retake VERSION ${version} LANGUAGES C CXX)

option(RETAKE_TESTS "Build the tests" ON)
option(RETAKE_STATIC "Link every library but glibc statically, which halves the start-up time" ON)
# Another compiler has other warnings, which must not keep a user from building.
if(DEFINED ENV{RETAKE_WERROR} OR CMAKE_CXX_COMPILER_VERSION MATCHES "^12\\.")
  set(strict ON)
endif()
option(RETAKE_WERROR "Treat warnings as errors, as CI does with GCC 12" ${strict})
option(RETAKE_PRECOMPILE "Precompile the standard headers" OFF)
set(RETAKE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
set(RETAKE_VTERM_PREFIX "" CACHE PATH "A libvterm to use in place of the distribution's")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections)
# Text must be sorted and told apart as on x86-64, or baselines would differ.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_compile_options(-fsigned-char)
endif()
if(RETAKE_WERROR)
  add_compile_options(-Werror)
endif()
add_link_options(-Wl,--gc-sections -Wl,--as-needed)
# GCC takes each source in a unity file for a header that other files might include.
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
endif()
# fmt's assertion handler lives in its shared library, which is not linked.
add_compile_options("-DFMT_ASSERT(condition,message)=")
if(RETAKE_SANITIZE)
  add_compile_options(-fsanitize=${RETAKE_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${RETAKE_SANITIZE})
endif()
include_directories(${PROJECT_SOURCE_DIR})

include(cmake/dependencies.cmake)
include(cmake/floors.cmake)

retake_folder(0 base libuv openssl re2)
retake_folder(1 schemas yaml cmark)
retake_folder(2 pty vterm)
retake_folder(2 process seccomp)
retake_folder(2 sandbox seccomp)
retake_folder(2 replay openssl re2 wslay zlib)
retake_folder(2 fsdiff)
retake_folder(2 normalize re2)
retake_folder(3 capture)
retake_folder(3 compare)
retake_folder(3 audit openssl zlib)
retake_folder(4 report)
retake_folder(5 cli)

add_executable(retake cli/main.cc)
target_link_libraries(retake PRIVATE "$<TARGET_OBJECTS:retake_cli>" retake_cli)
if(RETAKE_STATIC)
  # Relocating the archives' tables would take a tenth of a trivial run.
  target_link_options(retake PRIVATE -static-libstdc++ -static-libgcc -no-pie)
endif()

# The linker writes a page at a time, and the page cache then holds the file in pieces that are
# slow to map: a twelfth of a trivial run. A copy is cached as an installed file is.
add_custom_command(TARGET retake POST_BUILD COMMAND cp retake retake.copy COMMAND mv retake.copy retake)

include(packaging/install.cmake OPTIONAL)
if(RETAKE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
