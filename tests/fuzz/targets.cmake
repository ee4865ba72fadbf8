# `./dev fuzz` adds this to the project, through CMAKE_PROJECT_INCLUDE.
function(retake_fuzzer name folder)
  add_executable(fuzz_${name} tests/fuzz/${name}.cc ${ARGN})
  target_link_libraries(fuzz_${name} PRIVATE retake_${folder})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

function(retake_fuzzers)
  retake_fuzzer(terminal pty)
  retake_fuzzer(normalize normalize)
  retake_fuzzer(file_formats fsdiff)
  retake_fuzzer(mcp schemas cli/mcp/protocol.cc cli/mcp/tools.cc cli/mcp/replay_scenario.cc
                cli/mcp/sampling.cc)
  retake_fuzzer(text compare)
  retake_fuzzer(tape schemas cli/import/tape.cc)
  foreach(name IN ITEMS scenario policy capture)
    retake_fuzzer(${name} schemas)
  endforeach()
  foreach(name IN ITEMS har http websocket connection dns grpc)
    retake_fuzzer(${name} replay)
  endforeach()
endfunction()

# The project's compile options are set by the end of its CMakeLists.txt.
cmake_language(DEFER CALL retake_fuzzers)
