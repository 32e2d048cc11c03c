# shaderwright_compile(NAME TARGET gfx1100 SHADERS a.spv b.spv [FLAGS --guard])
#
# Adds the target NAME, which compiles the shaders into the folder NAME of the build tree. They go through one command,
# since Node takes longer to start than a shader does to compile.

# As Node does, looks in this project's node_modules, and then in those of the folders above it.
function(shaderwright_find)
  set(folder "${CMAKE_CURRENT_SOURCE_DIR}")
  set(below "")
  while(NOT folder STREQUAL below)
    list(APPEND hints "${folder}/node_modules/.bin")
    set(below "${folder}")
    get_filename_component(folder "${folder}" DIRECTORY)
  endwhile()
  find_program(SHADERWRIGHT shaderwright HINTS ${hints} REQUIRED)
endfunction()
shaderwright_find()

function(shaderwright_compile name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" TARGET "SHADERS;FLAGS")
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}")
  add_custom_command(
    OUTPUT "${folder}.stamp"
    COMMAND "${CMAKE_COMMAND}" -E rm -rf "${folder}"
    COMMAND "${SHADERWRIGHT}" compile --target ${given_TARGET} ${given_FLAGS} -o "${folder}/" -- ${given_SHADERS}
    COMMAND "${CMAKE_COMMAND}" -E touch "${folder}.stamp"
    DEPENDS ${given_SHADERS} "${SHADERWRIGHT}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling the shaders of ${name}"
    VERBATIM)
  add_custom_target(${name} ALL DEPENDS "${folder}.stamp")
endfunction()
