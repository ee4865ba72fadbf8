find_package(GTest REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)

# tests/FOLDER/*.cc is the program FOLDER_test.
add_custom_target(unit_tests)
get_property(folders GLOBAL PROPERTY RETAKE_FOLDERS)
foreach(folder IN LISTS folders)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  if(sources)
    add_executable(${folder}_test ${sources})
    target_link_libraries(${folder}_test PRIVATE retake_${folder} GTest::gtest_main
                                                 ${RAPIDCHECK_LIBRARY})
    # Optimizing the tests themselves would double the time that CI takes to build them.
    target_compile_options(${folder}_test PRIVATE -O0)
    add_test(NAME ${folder} COMMAND ${folder}_test --gtest_brief=1
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${folder} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1" TIMEOUT 300)
    add_dependencies(unit_tests ${folder}_test)
  endif()
endforeach()

# Only `./dev fuzz` builds these. Listing them here lets clang-tidy find one that no longer compiles.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cc)
add_library(fuzz_test OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
target_link_libraries(fuzz_test PRIVATE retake_cli)
set_target_properties(fuzz_test PROPERTIES UNITY_BUILD OFF)

add_subdirectory(probes)
