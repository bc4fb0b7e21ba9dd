// Two functions whose last act is a call into libc.
#include <stdlib.h>
#include <unistd.h>

#include "../functions/traced.h"

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

KEPT void sort_rows(int *rows, int n)
{
	qsort(rows, n, sizeof(int), compare);
}

KEPT void wait_for_db(void)
{
	usleep(20000);
}

int main(void)
{
	static int rows[1000];
	sort_rows(rows, 1000);
	wait_for_db();
	return 0;
}
