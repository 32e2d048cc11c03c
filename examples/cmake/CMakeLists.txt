cmake_minimum_required(VERSION 3.18)
project(shaders NONE)
include(Shaderwright.cmake)

set(shaders ../cube/cube.vert.spvasm ../cube/cube.frag.spvasm)
shaderwright_compile(rdna3 TARGET gfx1100 SHADERS ${shaders} FLAGS --link)
shaderwright_compile(metal TARGET msl SHADERS ${shaders})
