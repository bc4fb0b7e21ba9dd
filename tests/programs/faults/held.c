// For `rectrace cc`. begin() returns before the span that it opens ends, and a flush comes between
// its enter and its exit, and another before the kill.
#include <librec.h>
#include <signal.h>

static rec_span_t begin(void)
{
	rec_flush();
	return span_enter("held");
}

static void later(void)
{
}

int main(void)
{
	rec_span_t span = begin();

	rec_flush();
	span_exit(span);
	later();
	return raise(SIGKILL);
}
