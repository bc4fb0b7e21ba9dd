// Announces the module that it is linked into: first of its constructors, last of its destructors.
#include "sources/hooks/abi.h"

uintptr_t rec_shadow_;

#ifdef __x86_64__
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the compiler's names
__attribute__((visibility("hidden"))) void __fentry__(void);
__attribute__((visibility("hidden"))) void __return__(void);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
extern __attribute__((visibility("hidden"))) struct rec_return_stubs_ rec_return_stubs_;
#define HOOKS (uintptr_t) __fentry__, (uintptr_t)__return__
#else
#define HOOKS 0, 0
#endif

// Only the flags of `rectrace cc` since 0.2 bring this in. Older ones may be written in a Makefile.
extern const struct rec_hooks_ rec_own_hooks_ __attribute__((weak, visibility("hidden")));

static void module_open(void)
{
	rec_shadow_ = &rec_own_hooks_ ? rec_module_open2_((uintptr_t)module_open, &rec_own_hooks_)
				      : rec_module_open_((uintptr_t)module_open, HOOKS);
#ifdef __x86_64__
	rec_module_stubs_(&rec_return_stubs_);
#endif
}

static void module_close(void)
{
	rec_module_close_((uintptr_t)module_open);
}

// By section, since the attributes reserve this priority.
__attribute__((used, section(".init_array.00001"))) static void (*opener)(void) = module_open;
__attribute__((used, section(".fini_array.00001"))) static void (*closer)(void) = module_close;
