# retake_folder(FLOOR FOLDER DEPENDENCY...) makes a folder one library, which links the folders on
# lower floors and no others. tools/check-floors holds the includes to the same picture.
#
# A file NAME.embed.EXT in the folder can be included as a string literal: "FOLDER/NAME.EXT.inc".
function(retake_folder floor folder)
  set(target retake_${folder})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/cli/main\\.cc$")
  if(NOT sources)
    return()
  endif()
  add_library(${target} STATIC ${sources})

  file(GLOB_RECURSE embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*.embed.*)
  foreach(path IN LISTS embedded)
    file(READ ${path} content)
    string(REPLACE ".embed." "." name ${path})
    file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT "R\"embedded(@content@)embedded\"\n" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  endforeach()
  if(embedded)
    target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/embedded)
  endif()

  # These set a library's macros before its headers, so they cannot share a unity file.
  set_source_files_properties(base/format.cc base/sha256.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

  if(RETAKE_PRECOMPILE AND folder STREQUAL base)
    target_precompile_headers(${target} PRIVATE
      <algorithm> <array> <deque> <functional> <map> <memory> <optional> <set> <span> <string>
      <string_view> <unordered_map> <variant> <vector> <fmt/core.h>)
    set_source_files_properties(base/format.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
  elseif(RETAKE_PRECOMPILE)
    target_precompile_headers(${target} REUSE_FROM retake_base)
  endif()

  foreach(dependency IN LISTS ARGN)
    target_link_libraries(${target} PRIVATE dependency::${dependency})
  endforeach()
  foreach(lower RANGE ${floor})
    if(lower LESS floor)
      get_property(folders GLOBAL PROPERTY RETAKE_FLOOR_${lower})
      target_link_libraries(${target} PUBLIC ${folders})
    endif()
  endforeach()
  set_property(GLOBAL APPEND PROPERTY RETAKE_FLOOR_${floor} ${target})
  set_property(GLOBAL APPEND PROPERTY RETAKE_FOLDERS ${folder})
endfunction()
