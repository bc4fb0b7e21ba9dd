// Ends its only thread by the raw system call, as is usual under -nostdlib.
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
	syscall(SYS_exit, 7);
}
