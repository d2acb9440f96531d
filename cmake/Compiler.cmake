# Language levels, warnings and the flags that the kernels need.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF) # also keeps the compiler from fusing a*b+c in some vector widths and not in others
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF) # so that the level is always stated, for clang-tidy too
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

add_compile_definitions(_GNU_SOURCE HMP_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wformat=2 -Wno-missing-field-initializers
                    $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes>
                    -fopenmp-simd -fno-trapping-math -fno-math-errno $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions>)

option(HMP_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
if(HMP_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
  # Otherwise each start relocates the ten megabytes that describe the checks.
  add_link_options($<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-no-pie>)
endif()

option(HMP_FUZZ "Build tests/fuzz with libFuzzer, which needs clang" OFF)
if(HMP_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()
