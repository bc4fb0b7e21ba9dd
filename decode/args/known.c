#include "args/known.h"

#define INT ":return/int"
#define LONG ":return/long"
#define ULONG ":return/ulong"
#define POINTER ":return/pointer"
#define STRING ":return/string"
#define FD "fd=arg1/int"
#define PATH "path=arg1/string"
#define TRANSFER FD ":buf=arg2/pointer:count=arg3/ulong"

// A buffer is a pointer: it need not end, and before the call it may hold anything.
static const struct {
	const char *names, *values;
} known[] = {
	{ "open open64 __open_2 __open64_2", PATH ":flags=arg2/int" INT },
	{ "openat openat64", "dirfd=arg1/int:path=arg2/string:flags=arg3/int" INT },
	{ "creat creat64 mkdir chmod", PATH ":mode=arg2/uint" INT },
	{ "access", PATH ":mode=arg2/int" INT },
	{ "stat stat64 lstat lstat64 unlink rmdir chdir remove execv execve execvp", PATH INT },
	{ "readlink", PATH LONG },
	{ "rename link symlink", "oldpath=arg1/string:newpath=arg2/string" INT },
	{ "opendir", PATH POINTER },
	{ "close fsync fdatasync dup fstat fstat64 isatty accept accept4 connect bind", FD INT },
	{ "dup2", "oldfd=arg1/int:newfd=arg2/int" INT },
	{ "fcntl fcntl64", FD ":cmd=arg2/int" INT },
	{ "ioctl", FD ":request=arg2/uint" INT },
	{ "flock", FD ":operation=arg2/int" INT },
	{ "read write __read_chk", TRANSFER LONG },
	{ "pread pread64 pwrite pwrite64", TRANSFER ":offset=arg4/long" LONG },
	{ "recv send recvfrom sendto __recv_chk", TRANSFER ":flags=arg4/int" LONG },
	{ "readv writev", FD ":iovcnt=arg3/int" LONG },
	{ "recvmsg sendmsg", FD ":flags=arg3/int" LONG },
	{ "lseek lseek64", FD ":offset=arg2/long:whence=arg3/int" LONG },
	{ "ftruncate ftruncate64", FD ":length=arg2/long" INT },
	{ "socket", "domain=arg1/int:type=arg2/int:protocol=arg3/int" INT },
	{ "listen", FD ":backlog=arg2/int" INT },
	{ "getaddrinfo", "node=arg1/string:service=arg2/string" INT },
	{ "poll", "nfds=arg2/ulong:timeout=arg3/int" INT },
	{ "select", "nfds=arg1/int" INT },
	{ "epoll_wait epoll_pwait", "epfd=arg1/int:maxevents=arg3/int:timeout=arg4/int" INT },
	{ "epoll_ctl", "epfd=arg1/int:op=arg2/int:fd=arg3/int" INT },
	{ "fopen fopen64", PATH ":mode=arg2/string" POINTER },
	{ "fclose fflush", "stream=arg1/pointer" INT },
	{ "fread fwrite",
	  "ptr=arg1/pointer:size=arg2/ulong:nmemb=arg3/ulong:stream=arg4/pointer" ULONG },
	{ "fgets", "size=arg2/int:stream=arg3/pointer" STRING },
	{ "puts", "s=arg1/string" INT },
	{ "fputs", "s=arg1/string:stream=arg2/pointer" INT },
	{ "printf", "format=arg1/string" INT },
	{ "__printf_chk", "format=arg2/string" INT },
	{ "fprintf", "stream=arg1/pointer:format=arg2/string" INT },
	{ "__fprintf_chk", "stream=arg1/pointer:format=arg3/string" INT },
	{ "snprintf vsnprintf", "size=arg2/ulong:format=arg3/string" INT },
	{ "malloc _Znwm _Znam", "size=arg1/ulong" POINTER },
	{ "calloc", "nmemb=arg1/ulong:size=arg2/ulong" POINTER },
	{ "realloc", "ptr=arg1/pointer:size=arg2/ulong" POINTER },
	{ "aligned_alloc", "alignment=arg1/ulong:size=arg2/ulong" POINTER },
	{ "free _ZdlPv _ZdaPv _ZdlPvm", "ptr=arg1/pointer" },
	{ "mmap mmap64", "addr=arg1/pointer:length=arg2/ulong:prot=arg3/int:flags=arg4/int"
			 ":fd=arg5/int:offset=arg6/long" POINTER },
	{ "munmap", "addr=arg1/pointer:length=arg2/ulong" INT },
	{ "memcpy memmove", "dest=arg1/pointer:src=arg2/pointer:n=arg3/ulong" POINTER },
	{ "memset", "s=arg1/pointer:c=arg2/int:n=arg3/ulong" POINTER },
	{ "memcmp", "s1=arg1/pointer:s2=arg2/pointer:n=arg3/ulong" INT },
	{ "strlen", "s=arg1/string" ULONG },
	{ "strcmp strcasecmp strcoll", "s1=arg1/string:s2=arg2/string" INT },
	{ "strchr strrchr", "s=arg1/string:c=arg2/int" STRING },
	{ "strstr", "haystack=arg1/string:needle=arg2/string" STRING },
	{ "strcpy strcat", "dest=arg1/pointer:src=arg2/string" POINTER },
	{ "strdup", "s=arg1/string" POINTER },
	{ "atoi", "nptr=arg1/string" INT },
	{ "strtol strtoll", "nptr=arg1/string:base=arg3/int" LONG },
	{ "strtoul strtoull", "nptr=arg1/string:base=arg3/int" ULONG },
	{ "strtod atof", "nptr=arg1/string:return/double" },
	{ "sqrt exp log sin cos floor ceil", "x=farg1/double:return/double" },
	{ "pow fmod", "x=farg1/double:y=farg2/double:return/double" },
	{ "getenv secure_getenv", "name=arg1/string" STRING },
	{ "system", "command=arg1/string" INT },
	{ "sleep", "seconds=arg1/uint:return/uint" },
	{ "usleep", "usec=arg1/uint" INT },
	{ "nanosleep", "tv_sec=arg1[0]/long:tv_nsec=arg1[1]/long" INT },
	{ "kill", "pid=arg1/int:sig=arg2/int" INT },
	{ "waitpid", "pid=arg1/int:options=arg3/int" INT },
	{ "exit _exit", "status=arg1/int" },
	{ "pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock",
	  "mutex=arg1/pointer" INT },
	{ "pthread_cond_wait pthread_cond_timedwait", "cond=arg1/pointer:mutex=arg2/pointer" INT },
};

struct request *known_request(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		g_auto(GStrv) names = g_strsplit(known[i].names, " ", -1);

		if (!g_strv_contains((const char *const *)names, name))
			continue;

		g_autofree char *text = g_strconcat(name, ":", known[i].values, NULL);

		return request_parse(text, NULL);
	}
	return NULL;
}
