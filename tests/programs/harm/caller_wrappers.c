// An untraced library whose functions jump to the loader, which then goes by their callers.
#include <dlfcn.h>

void *os_symbol(void *handle, const char *name)
{
	return dlsym(handle, name);
}

void *os_open(const char *name)
{
	return dlopen(name, RTLD_NOW);
}

const char *os_calling_module(void)
{
	Dl_info info;

	return dladdr(__builtin_return_address(0), &info) ? info.dli_fname : "none";
}

const char *os_call_back(const char *(*callback)(void))
{
	const char *volatile result = callback();

	return result;
}
