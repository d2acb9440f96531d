# The readers, under libFuzzer if HMP_FUZZ is set. Every build replays their samples, as the test `fuzz_samples`.

add_library(fuzzed_readers STATIC readers.c checkpoints.c)
target_link_libraries(fuzzed_readers PUBLIC hmp_io)
target_link_options(fuzzed_readers PUBLIC LINKER:--wrap=hmp_is_sealed,--wrap=hmp_digest_files,--wrap=hmp_rehearse)

add_executable(replay replay.c)
target_link_libraries(replay PRIVATE fuzzed_readers)
add_test(NAME fuzz_samples COMMAND replay ${CMAKE_CURRENT_SOURCE_DIR}/samples)
set_tests_properties(fuzz_samples PROPERTIES ENVIRONMENT "${environment}" ENVIRONMENT_MODIFICATION "${additions}")

if(HMP_FUZZ)
  add_executable(fuzz fuzz.c)
  target_link_libraries(fuzz PRIVATE fuzzed_readers -fsanitize=fuzzer)
endif()
