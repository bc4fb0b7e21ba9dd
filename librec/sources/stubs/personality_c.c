#include "sources/stubs/personality.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
WRAP_PERSONALITY(__gcc_personality_v0)
